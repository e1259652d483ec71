#include "http/header_policy.hpp"

#include <array>
#include <ctime>

#include <Poco/DateTimeFormat.h>
#include <Poco/DateTimeFormatter.h>

#include "http/path.hpp"
#include "io/random.hpp"

namespace mortise::http {
namespace {

constexpr size_t kMostConnectionOptions = 10;

/// Removes `connection` and the headers that it names. Returns false if it names too many, or one
/// that a backend relies on an earlier proxy to have set.
bool remove_connection_headers(Headers headers) {
  size_t count = 0;
  while (mt_header* connection = mt_headers_find_token(headers.raw(), MT_TOKEN_CONNECTION)) {
    std::string_view options = view(connection->value);
    std::move(connection + 1, headers.end(), connection);
    --headers.raw()->count;
    while (!options.empty()) {
      const std::string_view name = trim(take_until(options, ','));
      if (++count > kMostConnectionOptions || name.starts_with(':') ||
          mt_equal_lower(str(name.substr(0, 12)), str("x-forwarded-"))) {
        return false;
      }
      // `te` has to be named there, and is passed on if it asks for trailers.
      if (!mt_equal_lower(str(name), str("te"))) headers.remove(name);
    }
  }
  return true;
}

bool asks_for_upgrade(Headers request) {
  const std::string_view protocol = request[MT_TOKEN_UPGRADE];
  // An offer of HTTP/2 is one that a server may ignore.
  return request.get(MT_TOKEN_PROTOCOL) || (!protocol.empty() && !list_has(protocol, "h2c") &&
                                            list_has(request[MT_TOKEN_CONNECTION], "upgrade"));
}

/// A version 4 UUID.
std::array<char, 36> new_request_id() {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kLayout = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
  std::array<char, kLayout.size()> text;
  uint64_t bits = io::random_bits();
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == kLayout.size() / 2) bits = io::random_bits();
    if (kLayout[i] == 'x' || kLayout[i] == 'y') {
      text[i] = kHex[kLayout[i] == 'x' ? bits & 15 : (bits & 3) | 8];
      bits >>= 4;
    } else {
      text[i] = kLayout[i];
    }
  }
  return text;
}

std::string_view current_date() {
  thread_local std::time_t second = 0;
  thread_local std::string text;
  const std::time_t now = std::time(nullptr);
  if (std::exchange(second, now) != now) {
    text.clear();
    Poco::DateTimeFormatter::append(text, Poco::Timestamp::fromEpochTime(now),
                                    Poco::DateTimeFormat::HTTP_FORMAT);
  }
  return text;
}

}  // namespace

HeaderPolicy::HeaderPolicy(const config::Node& manager)
    : trust_(manager),
      normalize_path_(manager["normalize_path"].boolean(true)),
      merge_slashes_(manager["merge_slashes"].boolean()),
      generate_request_id_(manager["generate_request_id"].boolean(true)),
      preserve_external_request_id_(manager["preserve_external_request_id"].boolean()),
      server_name_(manager["server_name"].string("envoy")) {}

std::optional<LocalReply> HeaderPolicy::clean_path(Headers request) const {
  mt_header* path = mt_headers_find_token(request.raw(), MT_TOKEN_PATH);
  if (path == nullptr) return LocalReply{404, "", "missing_path_rejected"};
  if (!view(path->value).starts_with('/')) return LocalReply{404, "", "absolute_path_rejected"};

  io::Arena& arena = io::Arena::from(request.raw()->arena);
  std::optional<std::string_view> target = view(path->value);
  if (normalize_path_) target = normalize_path(*target, arena);
  if (!target) return LocalReply{400, "", "path_normalization_failed"};
  path->value = str(merge_slashes_ ? merge_slashes(*target, arena) : *target);
  return std::nullopt;
}

std::optional<LocalReply> HeaderPolicy::admit_request(StreamInfo& info) const {
  const Headers request = info.request;
  if (asks_for_upgrade(request)) return LocalReply{403, "", "upgrade_failed"};
  if (!remove_connection_headers(request)) {
    return LocalReply{400, "", "http1.connection_header_rejected"};
  }
  if (auto refusal = clean_path(request)) return refusal;

  request.remove(MT_TOKEN_UPGRADE);
  request.remove(MT_TOKEN_X_FORWARDED_CLIENT_CERT);
  if (list_has(request[MT_TOKEN_TE], "trailers")) {
    request.set(MT_TOKEN_TE, "trailers");
  } else {
    request.remove(MT_TOKEN_TE);
  }

  const bool at_edge = trust_.apply(info);
  if (generate_request_id_ &&
      (request[MT_TOKEN_X_REQUEST_ID].empty() || (at_edge && !preserve_external_request_id_))) {
    const auto id = new_request_id();
    request.set(MT_TOKEN_X_REQUEST_ID, {id.data(), id.size()});
  }
  return std::nullopt;
}

void HeaderPolicy::finish_response(Headers response) const {
  remove_connection_headers(response);
  response.set(MT_TOKEN_SERVER, server_name_);
  if (!response.get(MT_TOKEN_DATE)) response.set(MT_TOKEN_DATE, current_date());
}

}  // namespace mortise::http
