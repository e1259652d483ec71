#pragma once

#include <memory>
#include <vector>

#include "io/slot.hpp"
#include "plugin/registry.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {

/// An envoy.config.cluster.v3.Cluster, on the main thread. It takes endpoints from its type's
/// plugin and sends snapshots to the workers. Its config must outlive it.
class Cluster final : plugin::Consumer {
 public:
  /// Starts no discovery. Throws config::Error.
  Cluster(const config::Node& config, net::TlsRole tls_role, plugin::Registry& registry,
          io::Slot<WorkerClusters>& workers);
  ~Cluster();

  void start();

  const ClusterSettings& settings() const { return *settings_; }
  const std::vector<Member>& members() const { return members_; }

  void set_endpoints(mt_endpoints endpoints);

 private:
  Commit prepare(plugin::Builder& builder) override;
  plugin::InstancePtr build_type(plugin::Builder& builder) const;
  plugin::InstancePtr build_balancer(plugin::Builder& builder) const;
  void set_type(plugin::InstancePtr type);
  void stop();
  void publish();

  config::Node config_;
  io::Slot<WorkerClusters>& workers_;
  std::shared_ptr<const ClusterSettings> settings_;
  plugin::InstancePtr type_;
  ClusterPlugins plugins_;
  std::vector<Member> members_;
  bool started_ = false;
};

extern const mt_cluster_service kClusterService;

}  // namespace mortise::upstream
