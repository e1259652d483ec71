#pragma once

#include <memory>
#include <optional>

#include "mortise/abi/upstream.h"
#include "net/link.hpp"
#include "net/sockets.hpp"
#include "upstream/circuit_breaker.hpp"
#include "upstream/cluster_stats.hpp"

namespace mortise::upstream {

struct OutlierRules;

/// What a pool's connections speak.
enum class Wire : uint8_t { http1, http2, by_alpn, bytes };

/// Where a cluster's HTTP options are, since Envoy has an old place and a new one for each.
struct ProtocolNodes {
  explicit ProtocolNodes(const config::Node& cluster);

  config::Node common;
  config::Node upstream;
  config::Node http1;
  config::Node http2;
  std::optional<Wire> fixed;  ///< None to follow the client's.
};

/// The part of a cluster's config that is the host's. All workers share it.
struct ClusterSettings {
  /// `earlier` is the version that this one replaces, or null.
  ClusterSettings(const config::Node& cluster, const ClusterSettings* earlier);

  /// The same ways of connecting, with no limits and with stats that are never listed.
  ClusterSettings for_probes() const;

  std::string name;
  std::string stat_prefix;
  ClusterStats stats;
  io::Millis connect_timeout;
  uint32_t buffer_limit;
  std::optional<net::Keepalive> keepalive;

  std::array<Limits, 2> limits;  ///< By routing priority, as is `usage`.
  std::shared_ptr<std::array<Usage, 2>> usage;
  std::shared_ptr<OutlierRules> outliers;  ///< Or null.
  bool closes_unhealthy_connections;

  std::optional<Wire> fixed_wire;
  /// Equal for two versions if the connections of one can serve the other.
  size_t protocol_signature;
  io::Millis idle_timeout;
  io::Millis max_connection_duration;
  io::Millis max_stream_duration;
  uint32_t requests_per_connection;  ///< 0 for any number.
  uint32_t expected_http2_streams;   ///< What a connection is counted on to take, until it opens.
  net::HeaderLimits header_limits;
  std::string sni_header;  ///< With auto_sni, the header that gives it; or empty.
  bool must_match_sni;
  std::string username;  ///< With the password, for a protocol whose connections log in.
  std::string password;
};

}  // namespace mortise::upstream
