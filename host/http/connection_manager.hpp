#pragma once

#include "http/route_source.hpp"
#include "http/server_link.hpp"
#include "io/slot.hpp"
#include "net/network_filter.hpp"
#include "plugin/registry.hpp"

namespace mortise::http {

/// What network filters are built with.
struct Facilities {
  upstream::ClusterManager& clusters;
  plugin::Registry& registry;
  io::Workers& workers;
};

/// envoy.filters.network.http_connection_manager, on the main thread. Its config must outlive it.
class ConnectionManager final : plugin::Consumer {
 public:
  static constexpr std::string_view kType =
      "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";

  /// It takes over the connections of `earlier`, unless that is null, when it is activated. Throws
  /// config::Error.
  ConnectionManager(const config::Node& config, net::ListenerFacts listener,
                    const Facilities& facilities, const ConnectionManager* earlier);

  /// The part of a manager's config that open connections cannot follow a change in: how they
  /// speak, and who may be on them.
  static std::string binding_terms(const config::Node& config);

  // As in net::NetworkFilter.
  net::NetworkFilter::Serve server() const;
  void start(const std::function<void()>& on_change);
  void activate();
  void set_drain(std::optional<net::Drain> drain);
  void shed_memory(size_t at_least);

  const RouteSource& routes() const { return routes_; }

 private:
  /// All that depends on plugins or routes.
  struct Build {
    std::shared_ptr<const net::Codec> http1;
    std::shared_ptr<const net::Codec> http2;
    std::shared_ptr<const StreamConfig> streams;
  };

  Commit prepare(plugin::Builder& builder) override;
  RouteSource::Build rebuild();
  void publish();

  config::Node config_;
  net::ListenerFacts listener_;
  Facilities facilities_;
  LinkConfig link_config_;
  RouteSource routes_;
  std::shared_ptr<io::Slot<WorkerManager>> workers_;  ///< Versions share it.
  std::string codec_options_;
  bool keeps_codecs_;            ///< The version before had the same codec options.
  bool checks_clusters_ = true;  ///< In the next build.
  bool active_ = false;
  Build build_;
  std::weak_ptr<const RouteSource::Names>
      last_named_;  ///< The clusters of the last build that was prepared.
};

}  // namespace mortise::http
