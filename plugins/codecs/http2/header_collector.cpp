#include "header_collector.hpp"

namespace http2 {
namespace {

using mortise::str;
using mortise::view;

constexpr std::string_view kCookieSeparator = "; ";
constexpr uint32_t kUsualTrailerCount = 4;

}  // namespace

void HeaderCollector::begin(mt_arena& arena, Kind kind) {
  if (block_.kind == Kind::kHead && block_.count != 0) usual_count_ = block_.count;
  const uint32_t capacity =
      kind == Kind::kHead ? usual_count_ + mortise::kSpareHeaders : kUsualTrailerCount;
  block_ = {.headers = mt_headers_create(&arena, capacity), .kind = kind};
}

HeaderCollector::Result HeaderCollector::add(std::string_view name, std::string_view value) {
  const mt_token token = mt_token_of(str(name));
  const bool extends_cookie = token == MT_TOKEN_COOKIE && has(MT_TOKEN_COOKIE);
  block_.bytes += (extends_cookie ? kCookieSeparator : name).size() + value.size();
  if (!extends_cookie) ++block_.count;
  if (block_.bytes > link_.max_header_bytes || block_.count > link_.max_header_count) {
    return Result::kPastLimits;
  }
  if (!block_.rules.admit(token, name, value)) return Result::kMalformed;

  // Spaces at either end are trimmed, as they are in HTTP/1.
  value = mortise::trim(value);
  if (block_.kind == Kind::kTrailers &&
      !mortise::is_passed_on({.name = str(name), .value = str(value), .token = token})) {
    return Result::kAdded;
  }
  if (extends_cookie) {
    extend_cookie(value);
  } else if (token != MT_TOKEN_HOST) {
    if (token == MT_TOKEN_COOKIE) block_.cookie_index = block_.headers->count;
    push_copy(token, name, value);
  } else if (link_.server && !has(MT_TOKEN_AUTHORITY)) {
    push_copy(MT_TOKEN_AUTHORITY, ":authority", value);
  }
  return Result::kAdded;
}

void HeaderCollector::push_copy(mt_token token, std::string_view name, std::string_view value) {
  mt_headers* headers = block_.headers;
  char* name_copy = static_cast<char*>(mt_arena_alloc(headers->arena, name.size() + value.size()));
  char* value_copy = std::copy(name.begin(), name.end(), name_copy);
  std::copy(value.begin(), value.end(), value_copy);
  mt_headers_push(headers, token, {name_copy, name.size()}, {value_copy, value.size()});
}

void HeaderCollector::extend_cookie(std::string_view piece) {
  mt_str& cookie = block_.headers->items[block_.cookie_index].value;
  std::span<char>& room = block_.cookie_room;
  const size_t size = cookie.size + kCookieSeparator.size() + piece.size();
  if (size > room.size()) {
    // Doubling keeps the work and the memory linear in the number of pieces.
    room = {static_cast<char*>(mt_arena_alloc(block_.headers->arena, 2 * size)), 2 * size};
    std::ranges::copy(view(cookie), room.begin());
  }
  std::ranges::copy(piece, std::ranges::copy(kCookieSeparator, room.data() + cookie.size).out);
  cookie = {room.data(), size};
}

}  // namespace http2
