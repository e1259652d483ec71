#pragma once

#include <array>

#include "config/subscription.hpp"
#include "io/text.hpp"

namespace mortise::xds {

/// What the protocol says about one type of resource.
struct Type {
  std::string url() const { return io::concat("type.googleapis.com/", message); }

  std::string_view message;
  std::string_view name_field;
  std::string_view noun;       ///< For messages to people.
  std::string_view service;    ///< Its own gRPC service.
  std::string_view methods;    ///< What follows "Stream" and "Delta" in that service's methods.
  std::string_view rest_name;  ///< What follows "/v3/discovery:".
  /// A state-of-the-world response lists all that exist, so one that it leaves out has gone.
  bool is_listed_whole = false;
  /// Its last version goes on serving when the server withdraws it.
  bool outlasts_removal = false;
};

/// In the order of config::ResourceType, which is also the order in which a new stream asks for
/// them.
inline constexpr std::array<Type, 6> kTypes{{
    {"envoy.config.cluster.v3.Cluster", "name", "cluster",
     "envoy.service.cluster.v3.ClusterDiscoveryService", "Clusters", "clusters", true},
    {"envoy.config.endpoint.v3.ClusterLoadAssignment", "cluster_name", "endpoints",
     "envoy.service.endpoint.v3.EndpointDiscoveryService", "Endpoints", "endpoints", false, true},
    {"envoy.config.listener.v3.Listener", "name", "listener",
     "envoy.service.listener.v3.ListenerDiscoveryService", "Listeners", "listeners", true},
    {"envoy.config.route.v3.RouteConfiguration", "name", "routes",
     "envoy.service.route.v3.RouteDiscoveryService", "Routes", "routes", false, true},
    {"envoy.extensions.transport_sockets.tls.v3.Secret", "name", "secret",
     "envoy.service.secret.v3.SecretDiscoveryService", "Secrets", "secrets", false, true},
    {"envoy.service.runtime.v3.Runtime", "name", "runtime",
     "envoy.service.runtime.v3.RuntimeDiscoveryService", "Runtime", "runtime"},
}};

inline const Type& type_of(config::ResourceType type) { return kTypes[static_cast<size_t>(type)]; }

}  // namespace mortise::xds
