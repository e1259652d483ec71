#include "upstream/cluster_manager.hpp"

#include "io/text.hpp"

namespace mortise::upstream {

ClusterManager::ClusterManager(plugin::Registry& registry, io::Workers& workers,
                               net::TlsRole tls_role, const DestinationGuard& guard)
    : registry_(registry), tls_role_(tls_role), workers_(workers, guard), own_(guard) {}

void ClusterManager::add(const config::Node& cluster) {
  const config::Node name = cluster["name"];
  if (clusters_.contains(name.string())) name.fail("an earlier cluster has this name");
  auto built = std::make_unique<Cluster>(cluster, tls_role_, registry_, nullptr,
                                         std::bind_front(&ClusterManager::on_change, this));
  clusters_.emplace(name.string(), std::move(built));
  stats::named("cluster_manager.cluster_added", stats::Kind::counter).add();
}

void ClusterManager::set_local_cluster(const config::Node& name) {
  expect_cluster(name);
  local_cluster_ = name.string();
}

void ClusterManager::start(std::function<void()> on_warm) {
  on_warm_ = std::move(on_warm);
  for (const auto& [name, cluster] : clusters_) cluster->start();
  warmth_task_.schedule_last();
}

void ClusterManager::on_change(Cluster& cluster) {
  if (!cluster.is_warm()) return;
  const bool is_new = own_.find(cluster.settings().name) == nullptr;
  send(cluster);
  if (is_new) warmth_task_.schedule_last();
  if (cluster.settings().name == local_cluster_)
    update_local_zones(own_.find(local_cluster_)->snapshot());
}

void ClusterManager::send(const Cluster& cluster) {
  const std::shared_ptr<const Snapshot> snapshot =
      cluster.snapshot(local_zones_ ? &*local_zones_ : nullptr);
  own_.update(snapshot);
  workers_.update([snapshot](WorkerClusters& clusters) { clusters.update(snapshot); });
}

void ClusterManager::update_local_zones(const Snapshot& local) {
  std::optional<LocalZones> zones;
  if (!local.whole().in_panic(0)) {
    zones.emplace();
    const std::vector<Member>& members = local.parts.roster->members;
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].priority == 0)
        (*zones)[*members[i].locality] += local.parts.standings[i] == Standing::healthy ? 1 : 0;
    }
  }
  if (std::exchange(local_zones_, zones) == zones) return;
  for (const auto& [name, cluster] : clusters_) {
    if (cluster->is_warm() && cluster->follows_zones()) send(*cluster);
  }
}

void ClusterManager::check_warmth() {
  int64_t warming = 0;
  bool holds_start = false;
  for (const auto& [name, cluster] : clusters_) {
    if (cluster->is_warm()) continue;
    ++warming;
    holds_start = holds_start || cluster->delays_start();
  }
  stats::set(stats::named("cluster_manager.warming_clusters", stats::Kind::gauge), warming);
  stats::set(stats::named("cluster_manager.active_clusters", stats::Kind::gauge),
             std::ssize(clusters_) - warming);
  if (!holds_start && on_warm_) std::exchange(on_warm_, nullptr)();
}

void ClusterManager::expect_cluster(const config::Node& name) const {
  if (clusters_.contains(name.string())) return;
  std::vector<std::string> names;
  names.reserve(clusters_.size());
  for (const auto& [known, cluster] : clusters_) names.push_back(known);
  name.fail(io::concat("there is no cluster named ", io::quote(name.string()),
                       io::suggestion(name.string(), names)));
}

}  // namespace mortise::upstream
