#pragma once

#include <nlohmann/json.hpp>

#include "upstream/cluster_manager.hpp"
#include "xds/call.hpp"

namespace mortise::xds {

using Json = nlohmann::json;

std::string dump(const Json& json);

/// An envoy.config.core.v3.ApiConfigSource: how to reach a management server.
struct Server {
  enum class Protocol : uint8_t { rest, state_of_the_world, delta };

  /// `identity` is the envoy.config.core.v3.Node to send. Throws config::Error.
  Server(const config::Node& source, const Json& identity, upstream::ClusterManager& manager);

  /// The headers of a request for this path.
  Call::Headers headers(const std::string& path) const;

  const Json* node;
  upstream::ClusterManager* clusters;
  Protocol protocol;
  bool is_aggregated;
  std::string cluster;
  std::string authority;
  Call::Headers metadata;
  bool sends_node_once;
  io::Millis first_backoff = 500;
  io::Millis longest_backoff = 30'000;
  io::Millis refresh_delay;
  io::Millis request_timeout;
  /// The least time between two requests on one stream, from `rate_limit_settings`, and how many
  /// may come sooner.
  io::Millis request_spacing = 0;
  uint32_t request_burst = 0;
};

}  // namespace mortise::xds
