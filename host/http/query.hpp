// Reading the small syntaxes inside a request: queries, cookies, lists and percent escapes.
#pragma once

#include <optional>
#include <string>

#include "mortise/headers.hpp"

namespace mortise::http {

/// What follows a target's question mark.
inline std::string_view query_of(std::string_view target) {
  take_until(target, '?');
  return target;
}

/// The first value of a parameter, as it was sent.
std::optional<std::string_view> find_parameter(std::string_view query, std::string_view name);
/// The first value of a cookie, without quotes.
std::optional<std::string_view> find_cookie(Headers request, std::string_view name);

/// All the values of a header, as one list with commas.
std::string_view joined_list(Headers headers, mt_token token);
/// Leaves one such header, with the item at its end.
void append_to_list(Headers headers, mt_token token, std::string_view item);

/// An authority's host, and its port, which is empty if it has none.
std::pair<std::string_view, std::string_view> split_port(std::string_view authority);

/// Escapes all but the unreserved characters.
std::string percent_encode(const std::string& text);
/// Text with a malformed escape is left as it is.
std::string percent_decode(std::string_view text);

}  // namespace mortise::http
