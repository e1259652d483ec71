#pragma once

#include <functional>
#include <memory>

#include "net/connection.hpp"
#include "net/connection_info.hpp"

namespace mortise::net {

/// What a filter chain ends in. It is made and destroyed on the main thread, and destroying it
/// closes its connections.
class NetworkFilter {
 public:
  virtual ~NetworkFilter() = default;

  /// [worker] Takes over an open connection, which may already have input.
  using Serve = std::function<void(std::unique_ptr<Connection>, io::LocalRef<ConnectionInfo>)>;
  virtual Serve server() const = 0;
};

/// Builds a filter from an envoy.config.listener.v3.Filter. Throws config::Error.
using NetworkFilterFactory = std::function<std::unique_ptr<NetworkFilter>(const config::Node&)>;

}  // namespace mortise::net
