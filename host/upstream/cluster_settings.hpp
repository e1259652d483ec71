#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/link.hpp"
#include "upstream/circuit_breaker.hpp"
#include "upstream/cluster_stats.hpp"

namespace mortise::net {
class TlsContext;
enum class TlsRole;
}  // namespace mortise::net

namespace mortise::upstream {

/// Where a cluster's HTTP options are, since Envoy has an old place and a new one for each.
struct ProtocolNodes {
  explicit ProtocolNodes(const config::Node& cluster);

  config::Node common;
  config::Node http1;
  config::Node http2;
  std::optional<mt_protocol> fixed;  ///< None to follow the client's.
};

/// The part of a cluster's config that is the host's. All workers share it.
struct ClusterSettings {
  ClusterSettings(const config::Node& cluster, net::TlsRole tls_role);

  mt_protocol protocol_for(mt_protocol downstream) const {
    return fixed_protocol.value_or(downstream >= MT_HTTP2 ? MT_HTTP2 : MT_HTTP11);
  }

  std::string name;
  ClusterStats stats;
  std::shared_ptr<const net::TlsContext> tls;  ///< Null for plain text.
  io::Millis connect_timeout;
  uint32_t buffer_limit;

  CircuitBreaker connections;
  CircuitBreaker pending_requests;
  CircuitBreaker requests;

  std::optional<mt_protocol> fixed_protocol;
  io::Millis idle_timeout;
  uint32_t requests_per_connection;  ///< 0 for any number.
  uint32_t expected_http2_streams;   ///< What a connection is counted on to take, until it opens.
  net::HeaderLimits header_limits;
};

}  // namespace mortise::upstream
