#pragma once

#include "io/slot.hpp"
#include "upstream/cluster.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {

/// The catalogue of clusters, on the main thread. A cluster reaches the workers once it is warm.
class ClusterManager {
 public:
  using Clusters = std::map<std::string, std::unique_ptr<Cluster>, std::less<>>;

  ClusterManager(plugin::Registry& registry, io::Workers& workers, net::TlsRole tls_role,
                 const DestinationGuard& guard);

  /// Throws config::Error.
  void add(const config::Node& cluster);
  /// Names the cluster that this proxy belongs to, for zone-aware routing. Throws config::Error.
  void set_local_cluster(const config::Node& name);

  /// Begins discovery in every cluster, and calls back once those that start-up waits for are warm.
  void start(std::function<void()> on_warm);

  /// Throws config::Error unless a cluster has the name that this node holds.
  void expect_cluster(const config::Node& name) const;
  const Clusters& clusters() const { return clusters_; }

 private:
  void on_change(Cluster& cluster);
  void send(const Cluster& cluster);
  void update_local_zones(const Snapshot& local);
  void check_warmth();

  plugin::Registry& registry_;
  net::TlsRole tls_role_;
  io::Slot<WorkerClusters> workers_;
  WorkerClusters own_;  ///< For the main thread's requests.
  Clusters clusters_;
  std::string local_cluster_;
  std::optional<LocalZones> local_zones_;
  std::function<void()> on_warm_;
  io::Task warmth_task_{io::Callback::to<&ClusterManager::check_warmth>(this)};
};

}  // namespace mortise::upstream
