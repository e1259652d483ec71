#pragma once

#include <functional>

#include "config/subscription.hpp"
#include "net/connection.hpp"
#include "net/connection_info.hpp"

namespace mortise::net {

/// How connections are asked to go.
struct Drain {
  /// Within this time each one is told, even if it is idle.
  io::Millis notice_within = 0;
  /// Over this time the chance rises from 0 to 1 that an answer is the last on its connection.
  io::Millis ramp = 0;
};

/// One version of a filter chain's filters. It is made and destroyed on the main thread. Destroying
/// it closes its connections, unless a later version has taken them over.
class NetworkFilter {
 public:
  virtual ~NetworkFilter() = default;

  /// [worker] Takes over an open connection, which may already have input.
  using Serve = std::function<void(std::unique_ptr<Connection>, io::LocalRef<ConnectionInfo>)>;
  virtual Serve server() const = 0;

  /// Asks for the config that it lacks. `on_change` hears that `is_warm` may have changed.
  virtual void start(const std::function<void()>& /*on_change*/) {}
  virtual bool is_warm() const { return true; }
  virtual void add_awaited(std::vector<config::Awaited>& /*list*/) const {}
  /// Puts it into service, once it is warm.
  virtual void activate() = 0;
  /// Whether it takes over the connections of the version that it was built to follow.
  virtual bool takes_over() const = 0;

  /// Starts asking connections to go or, given none, stops.
  virtual void set_drain(std::optional<Drain> /*drain*/) {}

  /// Resets some of the streams that hold at least this many bytes, the largest first.
  virtual void shed_memory(size_t /*at_least*/) {}
};

/// What a listener tells its filters about itself.
struct ListenerFacts {
  std::string stat_prefix;  ///< Such as "listener.127.0.0.1_80.".
  bool outbound = false;
  bool bypasses_overload = false;
};

/// Builds from a list of envoy.config.listener.v3.Filter. `earlier` is the live version, or null.
/// Throws config::Error.
using NetworkFilterFactory = std::function<std::unique_ptr<NetworkFilter>(
    const config::Node& filters, const ListenerFacts&, const NetworkFilter* earlier)>;

}  // namespace mortise::net
