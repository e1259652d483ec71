// Codecs in C++, and the rules of HTTP that hold in every version. See abi/codec.h.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "buffer.hpp"
#include "headers.hpp"
#include "plugin.hpp"

namespace mortise {

/// Room left in received headers for those that the host and filters add.
constexpr uint32_t kSpareHeaders = 8;

/// Each interim response stays in the arena until the exchange ends, so their number is bounded.
constexpr unsigned kMaxInterimResponses = 64;

class CharacterSet {
 public:
  /// `ranges` holds pairs of a first and a last character.
  consteval CharacterSet(std::string_view ranges, std::string_view singles) {
    for (size_t i = 0; i < ranges.size(); i += 2) {
      for (size_t c = index(ranges[i]); c <= index(ranges[i + 1]); ++c) members_[c] = true;
    }
    for (const char c : singles) members_[index(c)] = true;
  }

  constexpr bool has(char c) const { return members_[index(c)]; }

  /// Whether `text` is one or more of these characters.
  constexpr bool spells(std::string_view text) const {
    return !text.empty() && std::ranges::all_of(text, [this](char c) { return has(c); });
  }

 private:
  static constexpr size_t index(char c) { return static_cast<unsigned char>(c); }

  std::array<bool, 256> members_{};
};

constexpr CharacterSet kTokenCharacters("azAZ09", "!#$%&'*+-.^_`|~");
constexpr CharacterSet kLowerTokenCharacters("az09", "!#$%&'*+-.^_`|~");
/// Without '@': user information is a way to disguise a host, and HTTP forbids it.
constexpr CharacterSet kAuthorityCharacters("azAZ09", "-._~%!$&'()*+,;=:[]");
/// Wider than the URI grammar, as browsers are: all but controls, the space and a fragment's '#'.
constexpr CharacterSet kPathCharacters("$~\x80\xff", "!\"");

constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

/// The first control character, or `end`.
inline const char* find_control(const char* next, const char* end) {
#ifdef __SSE2__
  for (; end - next >= 16; next += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(next));
    const __m128i top_bits = _mm_and_si128(bytes, _mm_set1_epi8('\xe0'));
    const __m128i below_space = _mm_cmpeq_epi8(top_bits, _mm_setzero_si128());
    const __m128i deletes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\x7f'));
    const int found = _mm_movemask_epi8(_mm_or_si128(below_space, deletes));
    if (found != 0) return next + __builtin_ctz(found);
  }
#endif
  while (next != end && !is_control(*next)) ++next;
  return next;
}

/// The first character that a field value cannot hold, or `end`.
inline const char* find_text_end(const char* next, const char* end) {
  next = find_control(next, end);
  while (next != end && *next == '\t') next = find_control(next + 1, end);
  return next;
}

/// Whether `text` may be received as a field's value.
inline bool is_field_text(std::string_view text) {
  return find_text_end(text.begin(), text.end()) == text.end();
}

inline bool is_valid_path(std::string_view method, std::string_view path) {
  if (path == "*") return method == "OPTIONS";
  return path.starts_with('/') && kPathCharacters.spells(path);
}

/// Whether a header is sent as it was given. Codecs spell the others themselves, or never send
/// them because they describe one connection.
inline bool is_passed_on(const mt_header& header) {
  switch (header.token) {
    case MT_TOKEN_CONNECTION:
    case MT_TOKEN_CONTENT_LENGTH:
    case MT_TOKEN_HOST:
    case MT_TOKEN_KEEP_ALIVE:
    case MT_TOKEN_PROXY_CONNECTION:
    case MT_TOKEN_TRANSFER_ENCODING:
    case MT_TOKEN_UPGRADE:
      return false;
    case MT_TOKEN_TE:
      return view(header.value) == "trailers";
    default:
      return !mt_token_is_pseudo(header.token);
  }
}

constexpr bool status_allows_length(unsigned status) { return status >= 200 && status != 204; }

/// A response without a body may still have a content-length: that of the body it stands for.
constexpr bool response_has_body(unsigned status, bool answers_head) {
  return status_allows_length(status) && status != 304 && !answers_head;
}

/// The kind of tunnel that a request asks for.
enum class Tunnel : uint8_t { kNone, kUpgrade, kConnect };

constexpr bool accepts_tunnel(Tunnel asked, unsigned status) {
  return asked == Tunnel::kUpgrade ? status == 101 : asked == Tunnel::kConnect && status / 100 == 2;
}

/// A counter that is created when it first counts, since each cluster has codecs of its own.
class LazyCounter {
 public:
  /// Both parts of the name must outlive the counter.
  LazyCounter(const std::string& prefix, const char* name) : prefix_(prefix), name_(name) {}

  void add() const {
    uint32_t cell = cell_.load(std::memory_order_acquire);
    if (cell == kNotCreated) {
      cell = services.stats->counter(str(prefix_ + name_)).cell;
      cell_.store(cell, std::memory_order_release);
    }
    services.stats->add({cell}, 1);
  }

 private:
  static constexpr uint32_t kNotCreated = UINT32_MAX;

  const std::string& prefix_;
  const char* name_;
  mutable std::atomic<uint32_t> cell_ = kNotCreated;
};

inline size_t body_size(const mt_part& part) { return part.body ? part.body->size : 0; }

inline void discard_body(const mt_part& part) {
  if (body_size(part) != 0) Buffer(part.body).drain();
}

/// Holds a body to its content-length, if it has one.
class BodyLength {
 public:
  /// Takes a content-length header. False if it is not a number, or contradicts an earlier one.
  [[nodiscard]] bool declare(std::string_view value) {
    const std::optional<uint64_t> length = parse_number(value);
    if (!length || *length > INT64_MAX || (remaining_ && remaining_ != length)) return false;
    remaining_ = length;
    return true;
  }

  static BodyLength zero() {
    BodyLength length;
    length.remaining_ = 0;
    return length;
  }

  bool declared() const { return remaining_.has_value(); }
  uint64_t remaining() const { return remaining_.value_or(0); }

  /// Counts a part's body. False if that makes the body too long, or ends it too soon.
  [[nodiscard]] bool count(const mt_part& part) { return count(body_size(part), part.end); }
  [[nodiscard]] bool count(size_t size, bool end) {
    if (!remaining_) return true;
    if (size > *remaining_) return false;
    *remaining_ -= size;
    return !end || *remaining_ == 0;
  }

 private:
  std::optional<uint64_t> remaining_;
};

/// Headers or trailers that are about to be sent: checked, and with what a codec spells itself
/// picked out. It trusts nothing, not even tokens, since filters edit headers in place.
class OutgoingHeaders {
 public:
  explicit OutgoingHeaders(Headers headers) : all(headers) {
    for (const mt_header& header : headers) {
      well_formed_ = well_formed_ && is_well_formed(header) && note(header);
      text_size += header.name.size + header.value.size;
    }
  }

  Tunnel tunnel() const {
    if (method == "CONNECT") return Tunnel::kConnect;
    return upgrade.empty() ? Tunnel::kNone : Tunnel::kUpgrade;
  }

  bool is_request() const {
    return well_formed_ && kTokenCharacters.spells(method) &&
           kAuthorityCharacters.spells(authority) &&
           (method == "CONNECT" || is_valid_path(method, path));
  }
  bool is_response(Tunnel asked) const {
    return well_formed_ && status >= 100 && (status != 101 || asked == Tunnel::kUpgrade);
  }
  bool is_trailers() const { return well_formed_; }

  Headers all;
  std::string_view method;
  std::string_view scheme;
  std::string_view authority;
  std::string_view path;
  std::string_view status_text;
  std::string_view length_text;
  std::string_view upgrade;
  unsigned status = 0;
  BodyLength length;
  size_t text_size = 0;  ///< Of all names and values.

 private:
  static bool is_well_formed(const mt_header& header) {
    if (mt_token_of(header.name) != header.token) return false;
    return (header.token != MT_TOKEN_NONE || kLowerTokenCharacters.spells(view(header.name))) &&
           mt_header_value_valid(header.value);
  }

  static bool set_once(std::string_view& field, std::string_view value) {
    return std::exchange(field, value).empty();
  }

  bool note(const mt_header& header) {
    const std::string_view value = view(header.value);
    switch (header.token) {
      case MT_TOKEN_METHOD:
        return set_once(method, value);
      case MT_TOKEN_SCHEME:
        return set_once(scheme, value);
      case MT_TOKEN_AUTHORITY:
        return set_once(authority, value);
      case MT_TOKEN_PATH:
        return set_once(path, value);
      case MT_TOKEN_STATUS:
        status = all.status();
        return set_once(status_text, value);
      case MT_TOKEN_CONTENT_LENGTH:
        length_text = value;
        return length.declare(value);
      case MT_TOKEN_UPGRADE:
        upgrade = trim(value);
        return true;
      default:
        return true;
    }
  }

  bool well_formed_ = true;
};

/// The factory of a codec. `Session` has `Settings`, `kProtocol`, `kStatelessWhenIdle`, a static
/// `open` that returns a unique_ptr, and a member for each other function of mt_codec; its
/// destructor is `close`. A session throws only if memory runs out, which aborts, as in the host.
template <typename Session>
MORTISE_PRIVATE mt_factory codec(const char* name, const char* type_url) {
  using Settings = typename Session::Settings;
  static constexpr auto self = [](void* session) { return static_cast<Session*>(session); };
  static constexpr mt_codec vtable = {
      .size = sizeof(mt_codec),
      .protocol = Session::kProtocol,
      .stateless_when_idle = Session::kStatelessWhenIdle,
      .open = [](void* settings, mt_link* link) noexcept -> void* {
        return Session::open(*static_cast<const Settings*>(settings), *link).release();
      },
      .close = [](void* session) noexcept { delete self(session); },
      .receive = [](void* session, mt_buffer* input,
                    bool eof) noexcept { return self(session)->receive(input, eof); },
      .concurrency = [](void* session) noexcept { return self(session)->concurrency(); },
      .send = [](void* session, mt_exchange* exchange,
                 const mt_part* part) noexcept { return self(session)->send(*exchange, *part); },
      .pause = [](void* session, mt_exchange* exchange,
                  bool paused) noexcept { self(session)->pause(*exchange, paused); },
      .close_stream =
          [](void* session, mt_exchange* exchange) noexcept {
            self(session)->close_stream(*exchange);
          },
      .drain = [](void* session, mt_drain_stage stage) noexcept { self(session)->drain(stage); },
      .timer =
          [](void* session) noexcept {
            if constexpr (requires { &Session::timer; }) self(session)->timer();
          }};
  return factory<Settings>(MT_CODEC, name, type_url, &vtable);
}

}  // namespace mortise
