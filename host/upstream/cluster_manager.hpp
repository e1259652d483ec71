#pragma once

#include <set>

#include "io/slot.hpp"
#include "upstream/cluster.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {

class ClusterWait;

/// The catalogue of clusters, on the main thread. A cluster, or a new version of one, reaches the
/// workers once it is warm.
class ClusterManager {
 public:
  using Clusters = std::map<std::string, std::unique_ptr<Cluster>, std::less<>>;
  using Names = std::set<std::string>;

  /// The longest that routes wait for a new cluster, and that a removed cluster waits for routes to
  /// leave it.
  static constexpr io::Millis kHandOver = 5000;

  ClusterManager(plugin::Registry& registry, io::Workers& workers, net::TlsRole tls_role,
                 const DestinationGuard& guard);

  /// Adds the bootstrap's clusters. Throws config::Error.
  void read_bootstrap(const config::Node& bootstrap);
  /// Begins discovery in every cluster. `on_progress` hears when clusters have become warm or have
  /// gone.
  void start(std::function<void()> on_progress);

  /// Ends discovery in every cluster, as the process stops.
  void stop();

  /// Adds a dynamic cluster or a new version of one. Throws config::Error, having changed nothing.
  void update(const config::ResourcePtr& resource);
  void remove(const std::string& name);

  /// A cluster that is not in the catalogue, and so serves no requests. Throws config::Error.
  std::unique_ptr<Cluster> build_unlisted(config::ResourcePtr resource,
                                          const Cluster* earlier) const;

  /// Throws config::Error unless a cluster has the name that this node holds.
  void expect_cluster(const config::Node& name) const;
  /// The same, but while the bootstrap is being read, a cluster further down will do.
  void expect_cluster_soon(const config::Node& name);
  /// For as long as these names exist, a cluster among them outlasts its removal by up to
  /// kHandOver.
  void note_use(const std::shared_ptr<const Names>& names);
  /// Those of the names that routes should wait for: CDS may be about to bring them, and they
  /// have not yet been waited for in vain.
  Names worth_waiting_for(const Names& names) const;
  void stop_waiting_for(const Names& names);

  const Clusters& active() const { return active_; }
  const Clusters& warming() const { return warming_; }
  bool is_static(const std::string& name) const { return static_names_.contains(name); }
  /// Whether a cluster that start-up waits for is still warming.
  bool holds_start() const;

 private:
  friend ClusterWait;

  std::unique_ptr<Cluster> build(config::ResourcePtr resource, const Cluster* earlier);
  void on_change(Cluster& cluster);
  void send(const Cluster& cluster);
  void update_local_zones(const Snapshot& local);
  void remove_unused();
  void report_progress();

  plugin::Registry& registry_;
  net::TlsRole tls_role_;
  io::Slot<WorkerClusters> workers_;
  WorkerClusters own_;  ///< For the main thread's requests.
  io::List<ClusterWait> waits_;
  Clusters active_;
  Clusters warming_;
  Names static_names_;
  bool has_cds_ = false;
  std::optional<std::vector<config::Node>> promised_{
      std::in_place};                          ///< None once the bootstrap has been read.
  std::map<std::string, io::Millis> leaving_;  ///< Removed, with the time by which each must go.
  std::vector<std::weak_ptr<const Names>> uses_;
  Names waited_in_vain_;
  std::string local_cluster_;
  std::optional<LocalZones> local_zones_;
  std::function<void()> on_progress_;
  io::Task progress_task_{io::Callback::to<&ClusterManager::report_progress>(this)};
  io::Task removal_task_{io::Callback::to<&ClusterManager::remove_unused>(this)};
  io::Timer removal_timer_{io::Callback::to<&ClusterManager::remove_unused>(this)};
};

/// Calls back once, from the loop, when all of some clusters are warm.
class ClusterWait : public io::Linked<ClusterWait> {
 public:
  ClusterWait(ClusterManager& manager, ClusterManager::Names names, std::function<void()> on_warm);

  const ClusterManager::Names& missing() const { return missing_; }

 private:
  friend ClusterManager;
  void check();

  const ClusterManager& manager_;
  ClusterManager::Names missing_;
  std::function<void()> on_warm_;
  io::Task task_{io::Callback::to<&ClusterWait::check>(this)};
};

}  // namespace mortise::upstream
