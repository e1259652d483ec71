#include "head_writer.hpp"

#include "reason_phrase.hpp"

namespace http1 {
namespace {

using mortise::services;
using mortise::view;

constexpr std::string_view kAfterName = ": ";

/// More than the version, the longest reason phrase and the codec's own fields take together.
constexpr size_t kOwnTextLimit = 160;

size_t size_limit(const mortise::OutgoingHeaders& headers) {
  const size_t punctuation = headers.all.raw()->count * (kAfterName.size() + kLineEnd.size());
  // A request line may repeat the authority.
  return headers.text_size + headers.authority.size() + punctuation + kOwnTextLimit;
}

/// Empty if there is none, or if it could not stand in a head.
std::string_view pseudo_spelling(mortise::Headers headers, mt_token token) {
  const mt_header* header = mt_headers_find_token(headers.raw(), token);
  if (header == nullptr || header->spelling == nullptr) return {};
  const std::string_view text = header->spelling;
  return mortise::is_field_text(text) ? text : "";
}

void capitalize_words(std::span<char> name) {
  bool starts_word = true;
  for (char& c : name) {
    const bool letter = c >= 'a' && c <= 'z';
    const bool digit = c >= '0' && c <= '9';
    if (letter && starts_word) c = static_cast<char>(c - 'a' + 'A');
    starts_word = !letter && !digit;
  }
}

}  // namespace

HeadWriter::HeadWriter(mortise::Buffer output, const mortise::OutgoingHeaders& headers,
                       const Settings& settings)
    : output_(output),
      headers_(headers),
      proper_case_(settings.proper_case),
      given_phrase_(pseudo_spelling(headers.all, MT_TOKEN_STATUS)),
      start_(services.buffer->reserve(output.raw(), size_limit(headers) + given_phrase_.size())),
      next_(start_) {}

void HeadWriter::request_line(const Settings& settings, bool secure) {
  put(headers_.method);
  put(" ");
  if (headers_.method == "CONNECT") {
    put(headers_.authority);
  } else {
    if (settings.send_fully_qualified_url && headers_.path != "*") {
      const bool https = headers_.scheme.empty() ? secure : headers_.scheme == "https";
      put(https ? "https://" : "http://");
      put(headers_.authority);
    }
    put(headers_.path);
  }
  put(" HTTP/1.1\r\n");
}

void HeadWriter::status_line(bool http_10) {
  put(http_10 ? "HTTP/1.0 " : "HTTP/1.1 ");
  put(headers_.status_text);
  put(" ");
  put(given_phrase_.empty() ? reason_phrase(headers_.status) : given_phrase_);
  put(kLineEnd);
}

void HeadWriter::given_fields() {
  bool wrote_cookies = false;
  for (const mt_header& header : headers_.all) {
    if (header.token == MT_TOKEN_COOKIE) {
      if (!std::exchange(wrote_cookies, true)) joined_cookies(&header);
    } else if (mortise::is_passed_on(header)) {
      field(view(header.name), header.spelling, view(header.value));
    }
  }
}

void HeadWriter::field(mt_token token, std::string_view value) {
  const mt_header* given = mt_headers_find_token(headers_.all.raw(), token);
  field(view(mt_token_name(token)), given ? given->spelling : nullptr, value);
}

void HeadWriter::host_field() {
  constexpr std::string_view kName = "host";
  const std::string_view spelling = pseudo_spelling(headers_.all, MT_TOKEN_AUTHORITY);
  field(kName, spelling.size() == kName.size() ? spelling.data() : nullptr, headers_.authority);
}

void HeadWriter::upgrade_fields() {
  if (!headers_.upgrade.empty()) field(MT_TOKEN_UPGRADE, headers_.upgrade);
  field(MT_TOKEN_CONNECTION, "upgrade");
}

void HeadWriter::field(std::string_view name, const char* spelling, std::string_view value) {
  field_name(name, spelling);
  put(value);
  put(kLineEnd);
}

void HeadWriter::finish() {
  put(kLineEnd);
  services.buffer->commit(output_.raw(), next_ - start_);
}

void HeadWriter::joined_cookies(const mt_header* first) {
  field_name("cookie", first->spelling);
  put(view(first->value));
  for (const mt_header* header = first + 1; header != headers_.all.end(); ++header) {
    if (header->token != MT_TOKEN_COOKIE) continue;
    put("; ");
    put(view(header->value));
  }
  put(kLineEnd);
}

void HeadWriter::field_name(std::string_view name, const char* spelling) {
  // A filter may have changed the name, and left the spelling.
  if (spelling && mt_equal_lower({spelling, name.size()}, mortise::str(name))) {
    put({spelling, name.size()});
  } else {
    put(name);
    if (proper_case_) capitalize_words({next_ - name.size(), name.size()});
  }
  put(kAfterName);
}

}  // namespace http1
