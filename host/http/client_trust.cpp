#include "http/client_trust.hpp"

#include <algorithm>
#include <array>

#include "http/query.hpp"
#include "net/local_networks.hpp"

namespace mortise::http {
namespace {

// Headers that steer the proxy, and so are not for outsiders to set.
constexpr auto kControlHeaders = std::to_array<std::string_view>({
    "x-envoy-decorator-operation",
    "x-envoy-expected-rq-timeout-ms",
    "x-envoy-force-trace",
    "x-envoy-hedge-on-per-try-timeout",
    "x-envoy-internal",
    "x-envoy-ip-tags",
    "x-envoy-is-timeout-retry",
    "x-envoy-max-retries",
    "x-envoy-original-url",
    "x-envoy-retriable-header-names",
    "x-envoy-retriable-status-codes",
    "x-envoy-retry-grpc-on",
    "x-envoy-retry-on",
    "x-envoy-upstream-alt-stat-name",
    "x-envoy-upstream-rq-per-try-timeout-ms",
    "x-envoy-upstream-rq-timeout-alt-response",
    "x-envoy-upstream-rq-timeout-ms",
    "x-envoy-upstream-stream-duration-ms",
});

// Headers that only an earlier proxy could have set.
constexpr auto kProxyHeaders = std::to_array<std::string_view>({
    "x-envoy-downstream-service-cluster",
    "x-envoy-downstream-service-node",
    "x-envoy-original-host",
    "x-envoy-original-path",
});

void strip_outsider_headers(Headers headers, bool at_edge) {
  const mt_header* kept_end =
      std::remove_if(headers.begin(), headers.end(), [&](const auto& header) {
        const std::string_view name = view(header.name);
        return name.starts_with("x-envoy-") &&
               (std::ranges::count(kControlHeaders, name) != 0 ||
                (at_edge && std::ranges::count(kProxyHeaders, name) != 0));
      });
  headers.raw()->count = kept_end - headers.begin();
}

/// The entry that stands `skipped` before the last, or nothing.
std::string_view entry_from_end(std::string_view list, uint32_t skipped) {
  for (; skipped != 0; --skipped) {
    const size_t comma = list.rfind(',');
    if (comma == std::string_view::npos) return {};
    list = list.substr(0, comma);
  }
  return trim(list.substr(list.rfind(',') + 1));
}

void append_peer(Headers headers, const net::Address& peer) {
  append_to_list(headers, MT_TOKEN_X_FORWARDED_FOR, peer.ip() ? peer.ip_text() : "127.0.0.1");
}

}  // namespace

ClientTrust::ClientTrust(const config::Node& manager)
    : use_remote_address_(manager["use_remote_address"].boolean()),
      skip_append_(manager["skip_xff_append"].boolean()),
      appends_port_(manager["append_x_forwarded_port"].boolean()),
      trusted_hops_(manager["xff_num_trusted_hops"].integer()) {
  for (const config::Node& range : manager["internal_address_config"]["cidr_ranges"].items()) {
    internal_ranges_.emplace_back(range);
  }
}

bool ClientTrust::is_internal(const net::Ip& ip) const {
  return std::ranges::any_of(internal_ranges_,
                             [&](const auto& range) { return range.contains(ip); });
}

// With no hops configured, Envoy believes anyone. We believe only peers that could be our own
// proxies.
bool ClientTrust::may_name_client(const net::ConnectionInfo& connection) const {
  const std::optional<net::Ip>& peer = connection.peer.ip();
  const std::optional<net::Ip>& local = connection.local.ip();
  return trusted_hops_ != 0 || !peer || connection.verified_peer() || net::is_private(*peer) ||
         is_internal(*peer) || (local && net::in_subnet_of(*local, *peer));
}

bool ClientTrust::apply(StreamInfo& info) const {
  const Headers headers = info.request;
  const net::ConnectionInfo& connection = *info.connection;
  const std::string_view list = joined_list(headers, MT_TOKEN_X_FORWARDED_FOR);

  std::string_view named;
  if (use_remote_address_) {
    if (trusted_hops_ != 0) named = entry_from_end(list, trusted_hops_ - 1);
    if (!skip_append_) append_peer(headers, connection.peer);
  } else if (!list.empty() && may_name_client(connection)) {
    named = entry_from_end(list, trusted_hops_);
  } else if (!list.empty()) {
    append_peer(headers, connection.peer);  // So that backends are not misled either.
  }
  const std::optional<net::Ip> named_ip = named.empty() ? std::nullopt : net::Ip::parse(named);
  info.client_is_peer = !named_ip;
  info.client_ip = named_ip ? named : connection.peer.ip_text();

  // A request is internal if it has come straight from an internal address.
  const std::optional<net::Ip>& origin = use_remote_address_ ? connection.peer.ip() : named_ip;
  const bool is_direct =
      use_remote_address_ ? list.empty() : list.find(',') == std::string_view::npos;
  const bool internal = is_direct && origin && is_internal(*origin);
  info.internal = internal;
  const bool at_edge = use_remote_address_ && !internal;
  if (internal) {
    headers.set(MT_TOKEN_X_ENVOY_INTERNAL, "true");
  } else {
    strip_outsider_headers(headers, at_edge);
  }
  if (at_edge && !info.client_ip.empty()) headers.set("x-envoy-external-address", info.client_ip);

  if (appends_port_ &&
      (!headers.get(MT_TOKEN_X_FORWARDED_PORT) || (use_remote_address_ && trusted_hops_ == 0))) {
    headers.set(MT_TOKEN_X_FORWARDED_PORT, Digits(connection.local.port()));
  }
  const std::optional<std::string_view> scheme = headers.get(MT_TOKEN_X_FORWARDED_PROTO);
  if (!scheme || (use_remote_address_ && trusted_hops_ == 0)) {
    headers.set(MT_TOKEN_X_FORWARDED_PROTO, connection.secure() ? "https" : "http");
  } else if (info.protocol < MT_HTTP2 && (scheme == "http" || scheme == "https")) {
    headers.set(MT_TOKEN_SCHEME, *scheme);
  }
  return at_edge;
}

}  // namespace mortise::http
