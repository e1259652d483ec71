#include "head_parser.hpp"

#include "upgrade.hpp"

namespace http1 {
namespace {

using mortise::str;
using mortise::Tunnel;
using mortise::view;

constexpr mortise::CharacterSet kVisibleAscii("!~", "");

/// What the fields say about the message's framing and its connection.
struct ControlFields {
  std::string_view host;
  const char* host_spelling = nullptr;
  std::string_view coding;
  unsigned hosts = 0;
  unsigned codings = 0;
  bool close = false;
  bool keep_alive = false;
};

/// What a request's pseudo-headers are spelt with, since no header may point into the plugin.
struct RequestWords {
  char method[8] = ":method";
  char scheme[8] = ":scheme";
  char authority[11] = ":authority";
  char path[6] = ":path";
  char https[6] = "https";
};

template <size_t Size>
mt_str word(const char (&text)[Size]) {
  return {text, Size - 1};
}

/// The form of a pseudo-header's `spelling`.
const char* copy_with_nul(mt_arena& arena, std::string_view text) {
  char* copy = static_cast<char*>(mt_arena_alloc(&arena, text.size() + 1));
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

bool parse_version(std::string_view version, Head& head) {
  head.http_10 = version == "HTTP/1.0";
  return head.http_10 || version == "HTTP/1.1";
}

void note_connection_options(std::string_view list, ControlFields& control) {
  control.close = control.close || mortise::list_has(list, "close");
  control.keep_alive = control.keep_alive || mortise::list_has(list, "keep-alive");
}

Verdict parse_fields(FieldBlock& block, Head& head, ControlFields& control) {
  mt_header field;
  while (block.lines_left() != 0) {
    if (!block.take_field(field)) return &kMalformed;
    switch (field.token) {
      case MT_TOKEN_HOST:
        control.host = view(field.value);
        control.host_spelling = field.spelling;
        ++control.hosts;
        continue;
      case MT_TOKEN_TRANSFER_ENCODING:
        control.coding = view(field.value);
        ++control.codings;
        continue;
      case MT_TOKEN_KEEP_ALIVE:
        continue;
      case MT_TOKEN_PROXY_CONNECTION:
        note_connection_options(view(field.value), control);
        continue;
      case MT_TOKEN_CONNECTION:
        note_connection_options(view(field.value), control);
        break;
      case MT_TOKEN_CONTENT_LENGTH:
        if (head.length.declared() || !head.length.declare(view(field.value))) return &kBadLength;
        break;
      default:
        break;
    }
    mt_headers_push(head.headers, field.token, field.name, field.value)->spelling = field.spelling;
  }
  head.keep_alive = !control.close && (!head.http_10 || control.keep_alive);
  return nullptr;
}

/// `unmarked` is the framing of a message that has neither a length nor a coding.
Verdict choose_framing(const ControlFields& control, Framing unmarked, const Settings& settings,
                       Head& head) {
  if (control.codings != 0) {
    if (head.length.declared()) {
      if (!settings.allow_chunked_length) return &kLengthAndChunked;
      mt_headers_remove_token(head.headers, MT_TOKEN_CONTENT_LENGTH);
      head.length = {};
    }
    if (head.http_10) return &kCodingNotAllowed;
    if (control.codings > 1 || !mt_equal_lower(str(control.coding), str("chunked"))) {
      return &kUnknownCoding;
    }
    head.framing = Framing::kChunked;
  } else if (head.length.declared()) {
    head.framing = head.length.remaining() == 0 ? Framing::kNoBody : Framing::kLength;
  } else {
    head.framing = unmarked;
  }
  return nullptr;
}

struct Target {
  std::string_view authority;  ///< Empty if the Host field decides.
  std::string_view path;       ///< Empty for CONNECT.
};

bool skip_prefix_in_any_case(std::string_view& text, std::string_view prefix) {
  if (!mt_equal_lower(str(text.substr(0, prefix.size())), str(prefix))) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// The URL's scheme is dropped: only the link can say whether a request came securely.
Verdict parse_absolute_url(std::string_view url, mt_arena& arena, Target& target) {
  if (!skip_prefix_in_any_case(url, "http://") && !skip_prefix_in_any_case(url, "https://")) {
    return &kBadTarget;
  }

  target.authority = url.substr(0, url.find_first_of("/?"));
  target.path = url.substr(target.authority.size());
  if (!target.path.starts_with('/')) {
    char* path = static_cast<char*>(mt_arena_alloc(&arena, target.path.size() + 1));
    path[0] = '/';
    std::ranges::copy(target.path, path + 1);
    target.path = {path, target.path.size() + 1};
  }
  const bool valid = mortise::kAuthorityCharacters.spells(target.authority) &&
                     mortise::kPathCharacters.spells(target.path);
  return valid ? nullptr : &kBadTarget;
}

Verdict parse_target(std::string_view method, std::string_view text, const Settings& settings,
                     mt_arena& arena, Target& target) {
  if (!kVisibleAscii.spells(text)) return &kBadTarget;

  if (method == "CONNECT") {
    target.authority = text;
    return mortise::kAuthorityCharacters.spells(text) ? nullptr : &kBadTarget;
  }
  if (mortise::is_valid_path(method, text)) {
    target.path = text;
    return nullptr;
  }
  if (text.find('#') != std::string_view::npos) return &kFragmentInTarget;
  if (const Verdict fault = parse_absolute_url(text, arena, target)) return fault;
  return settings.allow_absolute_url ? nullptr : &kAbsoluteUrlRefused;
}

Verdict choose_authority(const ControlFields& control, const Head& head, const Settings& settings,
                         Target& target) {
  if (control.hosts != 0) {
    if (target.authority.empty()) target.authority = control.host;
    const bool valid = control.hosts == 1 && mortise::kAuthorityCharacters.spells(control.host);
    return valid ? nullptr : &kBadHost;
  }
  if (!head.http_10) return &kMissingHost;
  if (target.authority.empty()) {
    target.authority = view(mt_arena_copy(head.headers->arena, str(settings.default_host)));
  }
  return target.authority.empty() ? &kMissingHost : nullptr;
}

Verdict choose_tunnel(const Settings& settings, RequestHead& head) {
  const bool has_body = head.framing != Framing::kNoBody;
  if (head.method == "CONNECT") {
    if (has_body) return head.framing == Framing::kChunked ? &kUnknownCoding : &kBodyNotAllowed;
    mt_headers_remove_token(head.headers, MT_TOKEN_UPGRADE);
    head.tunnel = Tunnel::kConnect;
  } else if (mt_headers_find_token(head.headers, MT_TOKEN_UPGRADE)) {
    // A tunnel's request has no body but the tunnel, and a server may pass over any offer.
    const bool possible = !has_body && !head.http_10;
    if (settle_upgrade(head.headers, possible, settings)) head.tunnel = Tunnel::kUpgrade;
  }
  // What follows may be meant for the tunnel, so it is never read as a request.
  if (head.tunnel != Tunnel::kNone) head.keep_alive = false;
  return nullptr;
}

}  // namespace

Verdict parse_request(FieldBlock& block, const Settings& settings, const mt_link& link,
                      RequestHead& head) {
  std::string_view line = block.take_line().value_or("");
  head.method = mortise::take_until(line, ' ');
  const std::string_view target_text = mortise::take_until(line, ' ');
  if (!mortise::kTokenCharacters.spells(head.method) || !parse_version(line, head)) {
    return &kMalformed;
  }
  if (block.lines_left() > link.max_header_count) return &kTooManyHeaders;

  mt_arena& arena = block.arena();
  Target target;
  Verdict refusal = parse_target(head.method, target_text, settings, arena, target);
  if (refusal) target = {.path = target_text};
  if (head.http_10 && !settings.accept_http_10) refusal = &kLowVersion;

  // Pseudo-headers go first, where look-ups find them soonest.
  const auto& words = *new (mt_arena_alloc(&arena, sizeof(RequestWords))) RequestWords;
  const mt_str scheme = {words.https, link.secure ? 5U : 4U};
  head.headers = mt_headers_create(&arena, 4 + block.lines_left() + mortise::kSpareHeaders);
  mt_headers_push(head.headers, MT_TOKEN_AUTHORITY, word(words.authority), {});
  if (!target.path.empty()) {
    mt_headers_push(head.headers, MT_TOKEN_PATH, word(words.path), str(target.path));
  }
  mt_headers_push(head.headers, MT_TOKEN_METHOD, word(words.method), str(head.method));
  mt_headers_push(head.headers, MT_TOKEN_SCHEME, word(words.scheme), scheme);

  ControlFields control;
  if (settings.keep_spelling) block.keep_spelling();
  Verdict fault = parse_fields(block, head, control);
  if (!fault) fault = choose_framing(control, Framing::kNoBody, settings, head);
  if (!fault) fault = choose_tunnel(settings, head);
  if (fault) return refusal ? refusal : fault;

  fault = choose_authority(control, head, settings, target);
  mt_header& authority = head.headers->items[0];
  authority.value = str(target.authority);
  if (control.host_spelling) {
    authority.spelling = copy_with_nul(arena, {control.host_spelling, sizeof("host") - 1});
  }
  head.whole = true;
  return refusal ? refusal : fault;
}

Verdict parse_response(FieldBlock& block, Asked asked, const Settings& settings,
                       const mt_link& link, ResponseHead& head) {
  std::string_view line = block.take_line().value_or("");
  if (!parse_version(mortise::take_until(line, ' '), head)) return &kMalformed;
  const std::string_view status = mortise::take_until(line, ' ');
  head.status = mortise::parse_number<unsigned>(status).value_or(0);
  if (status.size() != 3 || head.status < 100) return &kMalformed;
  if (head.status == 101 && asked.tunnel != Tunnel::kUpgrade) return &kUnexpectedUpgrade;
  if (block.lines_left() > link.max_header_count) return &kTooManyHeaders;

  mt_arena& arena = block.arena();
  head.headers = mt_headers_create(&arena, 1 + block.lines_left() + mortise::kSpareHeaders);
  mt_headers_push(head.headers, MT_TOKEN_STATUS, mt_arena_copy(&arena, str(":status")),
                  str(status));
  if (settings.keep_reason_phrase && !line.empty()) {
    head.headers->items[0].spelling = copy_with_nul(arena, line);
  }
  if (settings.keep_spelling) block.keep_spelling();

  ControlFields control;
  if (const Verdict fault = parse_fields(block, head, control)) return fault;
  if (mortise::accepts_tunnel(asked.tunnel, head.status)) {
    mt_headers_remove_token(head.headers, MT_TOKEN_CONTENT_LENGTH);
    head.framing = Framing::kUntilClose;
    return nullptr;
  }
  if (const Verdict fault = choose_framing(control, Framing::kUntilClose, settings, head)) {
    return fault;
  }
  if (!mortise::status_allows_length(head.status)) {
    if (head.framing == Framing::kChunked) return &kCodingNotAllowed;
    if (head.framing == Framing::kLength) return &kLengthNotAllowed;
  }
  if (!mortise::response_has_body(head.status, asked.head)) head.framing = Framing::kNoBody;
  if (head.framing == Framing::kUntilClose) head.keep_alive = false;
  return nullptr;
}

Verdict parse_trailers(FieldBlock& block, const mt_link& link, mt_headers*& trailers) {
  if (block.lines_left() > link.max_header_count) return &kTooManyHeaders;
  mt_header field;
  while (block.lines_left() != 0) {
    if (!block.take_field(field)) return &kMalformed;
    if (!mortise::is_passed_on(field)) continue;
    if (!trailers) trailers = mt_headers_create(&block.arena(), block.lines_left() + 1);
    mt_headers_push(trailers, field.token, field.name, field.value);
  }
  return nullptr;
}

}  // namespace http1
