#include "upgrade.hpp"

namespace http1 {
namespace {

using mortise::Headers;
using mortise::view;

bool connection_names_upgrade(Headers request) {
  return std::ranges::any_of(request, [](const mt_header& header) {
    return header.token == MT_TOKEN_CONNECTION && mortise::list_has(view(header.value), "upgrade");
  });
}

std::string_view offers_that_count(std::string_view list, const Settings& settings,
                                   mt_arena* arena) {
  char* const start = static_cast<char*>(mt_arena_alloc(arena, list.size()));
  char* end = start;
  while (!list.empty()) {
    const std::string_view offer = mortise::trim(mortise::take_until(list, ','));
    if (offer.empty() || settings.ignores_upgrade(offer)) continue;
    if (end != start) *end++ = ',';
    end = std::ranges::copy(offer, end).out;
  }
  return {start, end};
}

}  // namespace

bool settle_upgrade(Headers request, bool possible, const Settings& settings) {
  const mt_header first = *mt_headers_find_token(request.raw(), MT_TOKEN_UPGRADE);
  request.remove(MT_TOKEN_UPGRADE);
  if (mortise::list_has(view(first.value), "h2c")) request.remove("http2-settings");
  if (!possible || !connection_names_upgrade(request)) return false;

  const std::string_view offers =
      offers_that_count(view(first.value), settings, request.raw()->arena);
  if (offers.empty()) return false;
  mt_headers_push(request.raw(), first.token, first.name, mortise::str(offers))->spelling =
      first.spelling;
  return true;
}

}  // namespace http1
