#pragma once

#include "http/server_link.hpp"
#include "io/slot.hpp"
#include "net/network_filter.hpp"
#include "plugin/registry.hpp"

namespace mortise::http {

/// envoy.filters.network.http_connection_manager, on the main thread. Its config must outlive it.
class ConnectionManager final : public net::NetworkFilter, plugin::Consumer {
 public:
  static constexpr std::string_view kType =
      "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";

  /// Throws config::Error.
  ConnectionManager(const config::Node& config, net::ListenerFacts listener,
                    const upstream::ClusterManager& clusters, plugin::Registry& registry,
                    io::Workers& workers);

  Serve server() const override;
  void set_drain(std::optional<net::Drain> drain) override;
  void shed_memory(size_t at_least) override;

 private:
  Commit prepare(plugin::Builder& builder) override;

  config::Node config_;
  net::ListenerFacts listener_;
  const upstream::ClusterManager& clusters_;
  LinkConfig link_config_;
  io::Slot<WorkerManager> workers_;
};

}  // namespace mortise::http
