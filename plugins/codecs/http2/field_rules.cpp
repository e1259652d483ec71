#include "field_rules.hpp"

namespace http2 {
namespace {

using mortise::str;

constexpr mortise::CharacterSet kLetters("azAZ", "");
constexpr mortise::CharacterSet kSchemeCharacters("azAZ09", "+-.");
constexpr mortise::CharacterSet kVisible("!~\x80\xff", "");

constexpr uint64_t bit(mt_token token) { return uint64_t{1} << token; }

constexpr uint64_t kPlainRequest = bit(MT_TOKEN_METHOD) | bit(MT_TOKEN_SCHEME) | bit(MT_TOKEN_PATH);
constexpr uint64_t kPseudo =
    kPlainRequest | bit(MT_TOKEN_AUTHORITY) | bit(MT_TOKEN_PROTOCOL) | bit(MT_TOKEN_STATUS);

}  // namespace

bool FieldRules::admit(mt_token token, std::string_view name, std::string_view value) {
  if (mt_token_is_pseudo(token)) return admit_pseudo(token, value);
  past_pseudo_ = true;
  switch (token) {
    case MT_TOKEN_NONE:
      return mortise::kLowerTokenCharacters.spells(name) && mortise::is_field_text(value);
    case MT_TOKEN_CONNECTION:
    case MT_TOKEN_KEEP_ALIVE:
    case MT_TOKEN_PROXY_CONNECTION:
    case MT_TOKEN_TRANSFER_ENCODING:
    case MT_TOKEN_UPGRADE:
      return false;
    case MT_TOKEN_TE:
      return mt_equal_lower(str(value), str("trailers"));
    case MT_TOKEN_HOST:
      return is_first(token) && kVisible.spells(value);
    case MT_TOKEN_CONTENT_LENGTH:
      return is_first(token) && length_.declare(value);
    default:
      return mortise::is_field_text(value);
  }
}

bool FieldRules::admit_pseudo(mt_token token, std::string_view value) {
  if (past_pseudo_ || !is_first(token)) return false;
  switch (token) {
    case MT_TOKEN_METHOD:
      return mortise::kTokenCharacters.spells(value);
    case MT_TOKEN_SCHEME:
      return kSchemeCharacters.spells(value) && kLetters.has(value.front());
    default:
      return kVisible.spells(value);
  }
}

bool FieldRules::is_first(mt_token token) {
  return (std::exchange(seen_, seen_ | bit(token)) & bit(token)) == 0;
}

bool FieldRules::is_request(mortise::Headers headers, bool allow_connect) const {
  const std::string_view method = headers[MT_TOKEN_METHOD];
  const std::string_view path = headers[MT_TOKEN_PATH];
  const bool has_path = path.starts_with('/') || (path == "*" && method == "OPTIONS");
  const uint64_t pseudo = seen_ & kPseudo;
  if (method != "CONNECT") {
    const bool has_host = (seen_ & (bit(MT_TOKEN_AUTHORITY) | bit(MT_TOKEN_HOST))) != 0;
    return (pseudo & ~bit(MT_TOKEN_AUTHORITY)) == kPlainRequest && has_host && has_path;
  }
  if (pseudo == (bit(MT_TOKEN_METHOD) | bit(MT_TOKEN_AUTHORITY))) return true;
  return allow_connect && pseudo == (kPseudo & ~bit(MT_TOKEN_STATUS)) && has_path;
}

bool FieldRules::is_response(unsigned status) const {
  if ((seen_ & kPseudo) != bit(MT_TOKEN_STATUS) || status < 100 || status == 101) return false;
  return mortise::status_allows_length(status) || length_.remaining() == 0;
}

bool FieldRules::is_trailers() const { return (seen_ & kPseudo) == 0; }

}  // namespace http2
