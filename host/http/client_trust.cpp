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

bool is_single(std::string_view list) { return list.find(',') == std::string_view::npos; }

bool is_among(const std::vector<net::Cidr>& ranges, const net::Ip& ip) {
  return std::ranges::any_of(ranges, [&](const auto& range) { return range.contains(ip); });
}

IpDetector::Finding finding(std::string_view text, bool may_be_internal) {
  return {text, text.empty() ? std::nullopt : net::Ip::parse(text), may_be_internal};
}

}  // namespace

IpDetector::IpDetector(const config::Node& extension) {
  extension["name"].accept();  // The type decides, as in Envoy.
  const config::Node typed = extension["typed_config"];
  if (typed.type() ==
      "envoy.extensions.http.original_ip_detection.custom_header.v3.CustomHeaderConfig") {
    header = typed["header_name"].string();
    if (header.empty()) typed.fail("needs a header_name");
    header_may_be_internal = typed["allow_extension_to_set_address_as_trusted"].boolean();
    if (const config::Node status = typed["reject_with_status"]) {
      const int64_t code = status["code"].integer();
      refusal = code >= 400 && code <= 511 ? code : 403;
    }
    return;
  }
  typed.expect_type("envoy.extensions.http.original_ip_detection.xff.v3.XffConfig");
  trusted_hops = typed["xff_num_trusted_hops"].integer();
  for (const config::Node& range : typed["xff_trusted_cidrs"]["cidrs"].items())
    trusted_ranges.emplace_back(range);
  if (trusted_hops != 0 && typed["xff_trusted_cidrs"])
    typed.fail("can have only one of xff_num_trusted_hops and xff_trusted_cidrs");
  appends_peer = !typed["skip_xff_append"].boolean(true);
}

IpDetector::Finding IpDetector::detect(Headers request, const net::Address& peer) const {
  if (!header.empty()) return finding(request[header], header_may_be_internal);
  std::string_view list = joined_list(request, MT_TOKEN_X_FORWARDED_FOR);
  const bool is_direct = is_single(list);
  if (trusted_ranges.empty()) return finding(entry_from_end(list, trusted_hops), is_direct);

  if (!peer.ip() || !is_among(trusted_ranges, *peer.ip())) return {};
  for (;; list = list.substr(0, list.rfind(','))) {
    const Finding last = finding(entry_from_end(list, 0), is_direct);
    if (!last.ip || !is_among(trusted_ranges, *last.ip) || is_single(list)) return last;
  }
}

ClientTrust::ClientTrust(const config::Node& manager)
    : use_remote_address_(manager["use_remote_address"].boolean()),
      skip_append_(manager["skip_xff_append"].boolean()),
      appends_port_(manager["append_x_forwarded_port"].boolean()),
      trusted_hops_(manager["xff_num_trusted_hops"].integer()) {
  for (const config::Node& range : manager["internal_address_config"]["cidr_ranges"].items()) {
    internal_ranges_.emplace_back(range);
  }
  for (const config::Node& extension : manager["original_ip_detection_extensions"].items()) {
    if (use_remote_address_ || trusted_hops_ != 0)
      extension.fail("cannot be set together with use_remote_address or xff_num_trusted_hops");
    detectors_.emplace_back(extension);
  }
}

bool ClientTrust::is_internal(const net::Ip& ip) const { return is_among(internal_ranges_, ip); }

// With no hops configured, Envoy believes anyone. We believe only peers that could be our own
// proxies.
bool ClientTrust::may_name_client(const net::ConnectionInfo& connection) const {
  const std::optional<net::Ip>& peer = connection.peer.ip();
  const std::optional<net::Ip>& local = connection.local.ip();
  return trusted_hops_ != 0 || !peer || connection.verified_peer() || net::is_private(*peer) ||
         is_internal(*peer) || (local && net::in_subnet_of(*local, *peer));
}

IpDetector::Finding ClientTrust::find_client(Headers headers,
                                             const net::ConnectionInfo& connection) const {
  const std::string_view list = joined_list(headers, MT_TOKEN_X_FORWARDED_FOR);
  if (use_remote_address_) {
    if (!skip_append_) append_peer(headers, connection.peer);
    return finding(trusted_hops_ != 0 ? entry_from_end(list, trusted_hops_ - 1) : "", list.empty());
  }
  if (list.empty()) return {};
  if (may_name_client(connection))
    return finding(entry_from_end(list, trusted_hops_), is_single(list));
  append_peer(headers, connection.peer);  // So that backends are not misled either.
  return {};
}

ClientTrust::Verdict ClientTrust::apply(StreamInfo& info) const {
  const Headers headers = info.request;
  const net::ConnectionInfo& connection = *info.connection;

  IpDetector::Finding client;
  if (detectors_.empty()) client = find_client(headers, connection);
  for (const IpDetector& detector : detectors_) {
    client = detector.detect(headers, connection.peer);
    if (!client.ip && detector.refusal != 0) return {.refusal = detector.refusal};
    if (detector.appends_peer) append_peer(headers, connection.peer);
    if (client.ip) break;
  }
  info.client_is_peer = !client.ip;
  info.client_ip = client.ip ? client.text : connection.peer.ip_text();

  // A request is internal if it has come straight from an internal address.
  const std::optional<net::Ip>& origin = use_remote_address_ ? connection.peer.ip() : client.ip;
  const bool internal = client.may_be_internal && origin && is_internal(*origin);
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
  return {.at_edge = at_edge};
}

}  // namespace mortise::http
