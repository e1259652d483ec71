#pragma once

#include <map>
#include <memory>
#include <string>

#include "upstream/cluster.hpp"

namespace mortise::upstream {

/// The catalogue of clusters, on the main thread.
class ClusterManager {
 public:
  using Clusters = std::map<std::string, std::unique_ptr<Cluster>, std::less<>>;

  ClusterManager(plugin::Registry& registry, io::Workers& workers, net::TlsRole tls_role)
      : registry_(registry), workers_(workers), tls_role_(tls_role) {}

  /// Throws config::Error.
  void add(const config::Node& cluster);

  /// Begins discovery in every cluster.
  void start();

  /// Throws config::Error unless a cluster has the name that this node holds.
  void expect_cluster(const config::Node& name) const;

  const Clusters& clusters() const { return clusters_; }
  io::Slot<WorkerClusters>::Handle on_workers() const { return workers_.handle(); }

 private:
  plugin::Registry& registry_;
  io::Slot<WorkerClusters> workers_;
  net::TlsRole tls_role_;
  Clusters clusters_;
};

}  // namespace mortise::upstream
