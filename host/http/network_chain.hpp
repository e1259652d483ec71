#pragma once

#include "http/network_session.hpp"
#include "io/slot.hpp"
#include "plugin/registry.hpp"

namespace mortise::upstream {
class ClusterManager;
}

namespace mortise::http {

/// A filter chain's `filters`: network filter plugins, a connection manager, or the first and then
/// the second. Throws config::Error. The config must outlive the result.
std::unique_ptr<net::NetworkFilter> make_network_filters(const config::Node& filters,
                                                         const net::ListenerFacts& listener,
                                                         const upstream::ClusterManager& clusters,
                                                         plugin::Registry& registry,
                                                         io::Workers& workers);

}  // namespace mortise::http
