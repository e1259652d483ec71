#include "upstream/cluster_manager.hpp"

#include "io/text.hpp"

namespace mortise::upstream {

void ClusterManager::add(const config::Node& cluster) {
  const config::Node name = cluster["name"];
  if (clusters_.contains(name.string())) name.fail("an earlier cluster has this name");
  auto built = std::make_unique<Cluster>(cluster, tls_role_, registry_, workers_);
  clusters_.emplace(name.string(), std::move(built));
  stats::named("cluster_manager.active_clusters", stats::Kind::gauge).add();
}

void ClusterManager::start() {
  for (const auto& [name, cluster] : clusters_) cluster->start();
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
