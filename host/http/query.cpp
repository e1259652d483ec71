#include "http/query.hpp"

#include <Poco/Exception.h>
#include <Poco/URI.h>

#include "io/arena.hpp"

namespace mortise::http {

std::optional<std::string_view> find_parameter(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    if (take_until(value, '=') == name) return value;
  }
  return std::nullopt;
}

std::optional<std::string_view> find_cookie(Headers request, std::string_view name) {
  for (const mt_header& header : request) {
    if (header.token != MT_TOKEN_COOKIE) continue;
    for (std::string_view rest = view(header.value); !rest.empty();) {
      std::string_view value = trim(take_until(rest, ';'));
      if (take_until(value, '=') != name) continue;
      const bool is_quoted = value.size() >= 2 && value.front() == '"' && value.back() == '"';
      return is_quoted ? value.substr(1, value.size() - 2) : value;
    }
  }
  return std::nullopt;
}

std::string_view joined_list(Headers headers, mt_token token) {
  std::string_view list;
  if (!headers.get(token)) return list;
  for (const mt_header& header : headers) {
    if (header.token != token) continue;
    list = list.empty()
               ? view(header.value)
               : io::Arena::from(headers.raw()->arena).join({list, ",", view(header.value)});
  }
  return list;
}

void append_to_list(Headers headers, mt_token token, std::string_view item) {
  const std::string_view list = joined_list(headers, token);
  headers.set(token,
              list.empty() ? item : io::Arena::from(headers.raw()->arena).join({list, ",", item}));
}

std::pair<std::string_view, std::string_view> split_port(std::string_view authority) {
  const size_t colon = authority.find_last_of(":]");
  if (colon == std::string_view::npos || authority[colon] == ']') return {authority, {}};
  return {authority.substr(0, colon), authority.substr(colon + 1)};
}

std::string percent_encode(const std::string& text) {
  std::string encoded;
  Poco::URI::encode(text, "!#$&'()*+,/:;=?@[]", encoded);
  return encoded;
}

std::string percent_decode(std::string_view text) {
  try {
    std::string decoded;
    Poco::URI::decode(std::string(text), decoded);
    return decoded;
  } catch (const Poco::SyntaxException&) {
    return std::string(text);
  }
}

}  // namespace mortise::http
