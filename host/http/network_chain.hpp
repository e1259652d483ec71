#pragma once

#include "http/connection_manager.hpp"

namespace mortise::http {

/// A filter chain's `filters`: network filter plugins, a connection manager, or the first and then
/// the second. `earlier` is the live version, or null. Throws config::Error. The config must
/// outlive the result.
std::unique_ptr<net::NetworkFilter> make_network_filters(const Facilities& facilities,
                                                         const config::Node& filters,
                                                         const net::ListenerFacts& listener,
                                                         const net::NetworkFilter* earlier);

}  // namespace mortise::http
