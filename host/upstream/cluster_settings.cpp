#include "upstream/cluster_settings.hpp"

#include "net/tls_context.hpp"

namespace mortise::upstream {
namespace {

constexpr std::string_view kHttpOptions = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/// A limit from the thresholds for the default priority, which is the only one that routes have.
int64_t threshold(const config::Node& cluster, std::string_view limit) {
  constexpr int64_t kDefault = 1024;
  std::optional<int64_t> found;
  for (const config::Node& entry : cluster["circuit_breakers"]["thresholds"].items()) {
    entry["max_retries"];  // Nothing retries.
    if (entry["priority"] || found) {
      entry.accept();  // Envoy uses the first entry for each priority.
    } else {
      found = entry[limit].integer(kDefault);
    }
  }
  return found.value_or(kDefault);
}

}  // namespace

ProtocolNodes::ProtocolNodes(const config::Node& cluster) {
  config::Node choice = cluster;
  bool follows_client = false;
  if (const config::Node options = cluster["typed_extension_protocol_options"][kHttpOptions]) {
    options.expect_type(kHttpOptions);
    common = options["common_http_protocol_options"];
    follows_client = static_cast<bool>(options["use_downstream_protocol_config"]);
    choice = options[follows_client ? "use_downstream_protocol_config" : "explicit_http_config"];
  } else {
    common = cluster["common_http_protocol_options"];
    follows_client = cluster["protocol_selection"].string() == "USE_DOWNSTREAM_PROTOCOL";
  }
  http1 = choice["http_protocol_options"];
  http2 = choice["http2_protocol_options"];
  if (follows_client) return;
  if (http1 && http2)
    http2.fail(
        "cannot be set with http_protocol_options, unless the protocol follows the client's");
  fixed = http2 ? MT_HTTP2 : MT_HTTP11;
}

ClusterSettings::ClusterSettings(const config::Node& cluster, net::TlsRole tls_role)
    : name(cluster["name"].string()),
      stats(cluster["alt_stat_name"].string(name)),
      tls(net::TlsContext::read(cluster["transport_socket"], tls_role)),
      connect_timeout(cluster["connect_timeout"].milliseconds(5000)),
      buffer_limit(net::read_buffer_limit(cluster)),
      connections(threshold(cluster, "max_connections")),
      pending_requests(threshold(cluster, "max_pending_requests")),
      requests(threshold(cluster, "max_requests")) {
  cluster["metadata"].accept();
  const ProtocolNodes http(cluster);
  fixed_protocol = http.fixed;
  idle_timeout = http.common["idle_timeout"].milliseconds(3'600'000);
  requests_per_connection = http.common["max_requests_per_connection"].integer(
      cluster["max_requests_per_connection"].integer());
  expected_http2_streams = http.http2["max_concurrent_streams"].integer(1024);
  header_limits.count = http.common["max_headers_count"].integer(header_limits.count);
  header_limits.bytes =
      http.common["max_response_headers_kb"].integer(header_limits.bytes / 1024) * 1024;
}

}  // namespace mortise::upstream
