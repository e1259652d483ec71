#include "upstream/cluster_settings.hpp"

#include "io/text.hpp"
#include "upstream/stat_prefix.hpp"

namespace mortise::upstream {
namespace {

constexpr std::string_view kHttpOptions = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
constexpr std::string_view kRedisOptions =
    "envoy.extensions.filters.network.redis_proxy.v3.RedisProtocolOptions";
constexpr std::string_view kForwardProxy =
    "envoy.extensions.clusters.dynamic_forward_proxy.v3.ClusterConfig";

}  // namespace

ProtocolNodes::ProtocolNodes(const config::Node& cluster) {
  config::Node owner = cluster;
  config::Node choice = cluster;
  bool follows_client = cluster["protocol_selection"].string() == "USE_DOWNSTREAM_PROTOCOL";
  if (const config::Node options = cluster["typed_extension_protocol_options"][kHttpOptions]) {
    options.expect_type(kHttpOptions);
    // Envoy ignores the old fields beside the new one.
    for (const char* field :
         {"http_protocol_options", "http2_protocol_options", "common_http_protocol_options"})
      cluster[field].accept();
    owner = options;
    follows_client = static_cast<bool>(options["use_downstream_protocol_config"]);
    if (options["auto_config"]) fixed = Wire::by_alpn;
    choice = options[follows_client ? "use_downstream_protocol_config"
                     : fixed        ? "auto_config"
                                    : "explicit_http_config"];
  }
  common = owner["common_http_protocol_options"];
  upstream = owner["upstream_http_protocol_options"];
  http1 = choice["http_protocol_options"];
  http2 = choice["http2_protocol_options"];
  if (follows_client || fixed) return;
  if (http1 && http2) {
    http2.fail(
        "cannot be set with http_protocol_options, unless the protocol follows the client's");
  }
  fixed = http2 ? Wire::http2 : Wire::http1;
}

ClusterSettings::ClusterSettings(const config::Node& cluster, const ClusterSettings* earlier)
    : name(cluster["name"].string()),
      stat_prefix(stat_prefix_of(cluster)),
      stats(stat_prefix),
      connect_timeout(cluster["connect_timeout"].milliseconds(5000)),
      buffer_limit(net::read_buffer_limit(cluster)),
      limits{Limits(cluster["circuit_breakers"], 0), Limits(cluster["circuit_breakers"], 1)},
      usage(earlier ? earlier->usage : std::make_shared<std::array<Usage, 2>>()),
      closes_unhealthy_connections(cluster["close_connections_on_host_health_failure"].boolean()) {
  cluster["metadata"].accept();
  if (const config::Node tcp = cluster["upstream_connection_options"]["tcp_keepalive"])
    keepalive.emplace(tcp);

  const ProtocolNodes http(cluster);
  fixed_wire = http.fixed;
  protocol_signature =
      std::hash<std::string>()(io::concat(http.http1.signature(), ' ', http.http2.signature(), ' ',
                                          fixed_wire ? static_cast<int>(*fixed_wire) : -1));
  idle_timeout = http.common["idle_timeout"].milliseconds(3'600'000);
  max_connection_duration = http.common["max_connection_duration"].milliseconds();
  max_stream_duration = http.common["max_stream_duration"].milliseconds();
  requests_per_connection = http.common["max_requests_per_connection"].integer(
      cluster["max_requests_per_connection"].integer());
  expected_http2_streams = http.http2["max_concurrent_streams"].integer(1024);
  header_limits.count = http.common["max_headers_count"].integer(header_limits.count);
  header_limits.bytes =
      http.common["max_response_headers_kb"].integer(header_limits.bytes / 1024) * 1024;
  const std::string header =
      io::to_lower(http.upstream["override_auto_sni_header"].string(":authority"));
  const bool follows_host =
      !http.upstream && cluster["cluster_type"]["typed_config"].type() == kForwardProxy;
  if (http.upstream["auto_sni"].boolean(follows_host)) sni_header = header;
  must_match_sni = http.upstream["auto_san_validation"].boolean(follows_host);
  if (must_match_sni && sni_header.empty())
    http.upstream.fail("auto_san_validation needs auto_sni");

  if (const config::Node login =
          cluster["typed_extension_protocol_options"]["envoy.filters.network.redis_proxy"]) {
    login.expect_type(kRedisOptions);
    if (login["auth_username"]) username = config::read_data_source(login["auth_username"]);
    if (login["auth_password"]) password = config::read_data_source(login["auth_password"]);
  }
}

ClusterSettings ClusterSettings::for_probes() const {
  static const ClusterStats unlisted("");
  ClusterSettings settings = *this;
  settings.stats = unlisted;
  settings.limits[0].connections = settings.limits[0].pending_requests =
      settings.limits[0].requests = UINT32_MAX;
  settings.usage = std::make_shared<std::array<Usage, 2>>();
  settings.outliers = nullptr;
  settings.max_stream_duration = 0;
  settings.sni_header.clear();
  settings.must_match_sni = false;
  return settings;
}

}  // namespace mortise::upstream
