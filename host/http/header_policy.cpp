#include "http/header_policy.hpp"

#include <array>
#include <ctime>

#include <Poco/DateTimeFormat.h>
#include <Poco/DateTimeFormatter.h>

#include "http/grpc.hpp"
#include "http/path.hpp"
#include "http/query.hpp"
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
      // A codec reports `upgrade` only for a tunnel, which it stands for from here on.
      if (!mt_equal_lower(str(name), str("te")) && !mt_equal_lower(str(name), str("upgrade")))
        headers.remove(name);
    }
  }
  return true;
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
      client_cert_(manager),
      normalize_path_(manager["normalize_path"].boolean(true)),
      merge_slashes_(manager["merge_slashes"].boolean()),
      escaped_slashes_(
          static_cast<EscapedSlashes>(manager["path_with_escaped_slashes_action"].integer())),
      underscores_(static_cast<Underscores>(
          manager["common_http_protocol_options"]["headers_with_underscores_action"].integer())),
      strips_any_port_(manager["strip_any_host_port"].boolean()),
      strips_own_port_(manager["strip_matching_host_port"].boolean()),
      strips_host_dot_(manager["strip_trailing_host_dot"].boolean()),
      generate_request_id_(manager["generate_request_id"].boolean(true)),
      preserve_external_request_id_(manager["preserve_external_request_id"].boolean()),
      echoes_request_id_(manager["always_set_request_id_in_response"].boolean()),
      server_header_(static_cast<ServerHeader>(manager["server_header_transformation"].integer())),
      server_name_(manager["server_name"].string("envoy")),
      via_(manager["via"].string()),
      scheme_(manager["scheme_header_transformation"]["scheme_to_overwrite"].string()) {}

std::optional<LocalReply> HeaderPolicy::clean_path(const StreamInfo& info) const {
  const LocalReply failed{.status = 400,
                          .details = "path_normalization_failed",
                          .counted_in = downstream_rq_failed_path_normalization};
  mt_header* path = mt_headers_find_token(info.request, MT_TOKEN_PATH);
  if (path == nullptr && Headers(info.request)[MT_TOKEN_METHOD] == "CONNECT") return std::nullopt;
  if (path == nullptr) return LocalReply{404, "", "missing_path_rejected"};
  if (!view(path->value).starts_with('/')) return LocalReply{404, "", "absolute_path_rejected"};

  std::optional<std::string_view> target = view(path->value);
  if (escaped_slashes_ > EscapedSlashes::keep) target = unescape_slashes(*target, *info.arena);
  const bool had_escaped_slashes = target->size() != path->value.size;
  if (normalize_path_) target = normalize_path(*target, *info.arena);
  if (!target || (had_escaped_slashes && escaped_slashes_ == EscapedSlashes::reject)) return failed;
  path->value = str(merge_slashes_ ? merge_slashes(*target, *info.arena) : *target);
  if (!had_escaped_slashes || escaped_slashes_ != EscapedSlashes::redirect) return std::nullopt;
  if (is_grpc(info.request)) return failed;

  // With two slashes in front, a browser would take what follows for another site.
  std::string_view location = view(path->value);
  while (location.starts_with("//") || location.starts_with("/\\"))
    location = info.arena->join({"/", location.substr(2)});
  const Headers extra = mt_headers_create(info.arena, 1);
  extra.set(MT_TOKEN_LOCATION, location);
  return LocalReply{307, "", failed.details, extra.raw(),
                    downstream_rq_redirected_with_normalized_path};
}

void HeaderPolicy::clean_host(const StreamInfo& info) const {
  const Headers request = info.request;
  auto [host, port] = split_port(request[MT_TOKEN_AUTHORITY]);
  if (strips_host_dot_ && host.ends_with('.')) host.remove_suffix(1);
  // A CONNECT means nothing without its port.
  const bool strips_port =
      strips_any_port_ || (strips_own_port_ && parse_number(port) == info.connection->local.port());
  if (strips_port && request[MT_TOKEN_METHOD] != "CONNECT") port = {};
  request.set(MT_TOKEN_AUTHORITY, port.empty() ? host : info.arena->join({host, ":", port}));
}

// Returns false if the request is to be refused.
bool HeaderPolicy::clean_names(Headers request) const {
  auto has_underscore = [](const mt_header& header) {
    return view(header.name).find('_') != std::string_view::npos;
  };
  if (underscores_ == Underscores::reject) return std::ranges::none_of(request, has_underscore);
  request.raw()->count =
      std::remove_if(request.begin(), request.end(), has_underscore) - request.begin();
  return true;
}

std::optional<LocalReply> HeaderPolicy::admit_request(StreamInfo& info) const {
  const Headers request = info.request;
  if (underscores_ != Underscores::allow && !clean_names(request))
    return LocalReply{400, "Bad Request", kUnderscore};
  if (!remove_connection_headers(request))
    return LocalReply{400, "", "http1.connection_header_rejected"};
  if (auto refusal = clean_path(info)) return refusal;
  if (strips_any_port_ || strips_own_port_ || strips_host_dot_) clean_host(info);
  if (list_has(request[MT_TOKEN_TE], "trailers")) {
    request.set(MT_TOKEN_TE, "trailers");
  } else {
    request.remove(MT_TOKEN_TE);
  }

  client_cert_.apply(request, *info.connection);
  const auto [at_edge, refusal] = trust_.apply(info);
  if (refusal != 0) return LocalReply{refusal, "", "rejecting_because_detection_failed"};
  if (!scheme_.empty()) {
    request.set(MT_TOKEN_SCHEME, scheme_);
    request.set(MT_TOKEN_X_FORWARDED_PROTO, scheme_);
  }
  if (!via_.empty()) append_to_list(request, MT_TOKEN_VIA, via_);
  if (generate_request_id_ &&
      (request[MT_TOKEN_X_REQUEST_ID].empty() || (at_edge && !preserve_external_request_id_))) {
    const auto id = new_request_id();
    request.set(MT_TOKEN_X_REQUEST_ID, {id.data(), id.size()});
  }
  return std::nullopt;
}

void HeaderPolicy::finish_response(const StreamInfo& info) const {
  const Headers response = info.response;
  remove_connection_headers(response);
  if (info.status != 101) response.remove(MT_TOKEN_UPGRADE);
  if (server_header_ == ServerHeader::overwrite ||
      (server_header_ == ServerHeader::add_if_absent && !response.get(MT_TOKEN_SERVER))) {
    response.set(MT_TOKEN_SERVER, server_name_);
  }
  if (!response.get(MT_TOKEN_DATE)) response.set(MT_TOKEN_DATE, current_date());
  if (!via_.empty()) append_to_list(response, MT_TOKEN_VIA, via_);
  if (info.request && (echoes_request_id_ || info.trace_reason == TraceReason::service_forced)) {
    if (const auto id = Headers(info.request).get(MT_TOKEN_X_REQUEST_ID))
      response.set(MT_TOKEN_X_REQUEST_ID, *id);
  }
}

}  // namespace mortise::http
