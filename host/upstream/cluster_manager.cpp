#include "upstream/cluster_manager.hpp"

#include <algorithm>

#include "io/log.hpp"

namespace mortise::upstream {
namespace {

stats::Stat stat(std::string_view name, stats::Kind kind = stats::Kind::counter) {
  return stats::named(io::concat("cluster_manager.", name), kind);
}

}  // namespace

ClusterManager::ClusterManager(plugin::Registry& registry, io::Workers& workers,
                               net::TlsRole tls_role, const DestinationGuard& guard)
    : registry_(registry), tls_role_(tls_role), workers_(workers, guard), own_(guard) {}

std::unique_ptr<Cluster> ClusterManager::build(config::ResourcePtr resource,
                                               const Cluster* earlier) {
  return std::make_unique<Cluster>(std::move(resource), tls_role_, registry_, earlier,
                                   [this](Cluster& cluster) { on_change(cluster); });
}

std::unique_ptr<Cluster> ClusterManager::build_unlisted(config::ResourcePtr resource,
                                                        const Cluster* earlier) const {
  return std::make_unique<Cluster>(std::move(resource), tls_role_, registry_, earlier,
                                   [](Cluster&) {});
}

void ClusterManager::read_bootstrap(const config::Node& bootstrap) {
  has_cds_ = static_cast<bool>(bootstrap["dynamic_resources"]["cds_config"]);
  for (const config::Node& cluster : bootstrap["static_resources"]["clusters"].items()) {
    const config::Node name = cluster["name"];
    if (!static_names_.insert(name.string()).second) name.fail("an earlier cluster has this name");
    warming_[name.string()] = build(config::static_resource(cluster), nullptr);
    stat("cluster_added").add();
  }
  for (const config::Node& name :
       std::exchange(promised_, std::nullopt).value_or(std::vector<config::Node>()))
    expect_cluster(name);
  if (const config::Node local = bootstrap["cluster_manager"]["local_cluster_name"]) {
    expect_cluster(local);
    local_cluster_ = local.string();
  }
  bootstrap["cluster_manager"]
           ["enable_deferred_cluster_creation"];  // A worker's pools are always made on first use.
}

void ClusterManager::start(std::function<void()> on_progress) {
  on_progress_ = std::move(on_progress);
  for (const char* name : {"cluster_added", "cluster_modified", "cluster_removed"})
    stat(name);  // They are listed even at 0.
  for (const auto& [name, cluster] : warming_) cluster->start();
  progress_task_.schedule_last();
}

void ClusterManager::stop() {
  on_progress_ = nullptr;
  warming_.clear();
  active_.clear();
}

void ClusterManager::update(const config::ResourcePtr& resource) {
  const std::string& name = resource->name;
  if (is_static(name))
    return io::log(MT_LOG_WARNING, "xds", "ignoring the cluster ", io::quote(name),
                   ", since the bootstrap has one of that name");
  const Cluster* live = active_.contains(name) ? active_[name].get() : nullptr;
  const Cluster* latest = warming_.contains(name) ? warming_[name].get() : live;
  if (latest && latest->resource() == resource) return;  // It came both by name and by wildcard.

  std::unique_ptr<Cluster> cluster = build(resource, live ? live : latest);
  resource->node().refuse_unread();
  stat(latest ? "cluster_modified" : "cluster_added").add();
  leaving_.erase(name);
  cluster->start();
  warming_[name] = std::move(cluster);
  progress_task_.schedule_last();
}

void ClusterManager::remove(const std::string& name) {
  if (is_static(name)) return;
  const bool was_warming = warming_.erase(name) != 0;
  if (active_.contains(name)) {
    leaving_.try_emplace(name, io::Loop::current().now() + kHandOver);
    removal_task_.schedule();
  } else if (was_warming) {
    stat("cluster_removed").add();
  }
  progress_task_.schedule_last();
}

void ClusterManager::note_use(const std::shared_ptr<const Names>& names) {
  if (uses_.size() == uses_.capacity())
    std::erase_if(uses_, [](const auto& use) { return use.expired(); });
  uses_.push_back(names);
}

void ClusterManager::remove_unused() {
  constexpr io::Millis kLookInterval = 20;
  std::erase_if(leaving_, [this](const auto& entry) {
    const std::string& name = entry.first;
    const bool is_used = std::ranges::any_of(uses_, [&](const auto& use) {
      const auto names = use.lock();
      return names && names->contains(name);
    });
    if (is_used && io::Loop::current().now() < entry.second) return false;
    own_.remove(name);
    workers_.update([name](WorkerClusters& clusters) { clusters.remove(name); });
    active_.erase(name);
    stat("cluster_removed").add();
    progress_task_.schedule_last();
    return true;
  });
  if (!leaving_.empty()) removal_timer_.start(kLookInterval);
}

ClusterManager::Names ClusterManager::worth_waiting_for(const Names& names) const {
  Names missing;
  for (const std::string& name : names) {
    if (has_cds_ && !active_.contains(name) && !is_static(name) && !waited_in_vain_.contains(name))
      missing.insert(name);
  }
  return missing;
}

void ClusterManager::stop_waiting_for(const Names& names) {
  waited_in_vain_.insert(names.begin(), names.end());
}

void ClusterManager::on_change(Cluster& cluster) {
  if (!cluster.is_warm()) return;
  const std::string& name = cluster.settings().name;
  if (const auto found = warming_.find(name);
      found != warming_.end() && found->second.get() == &cluster) {
    active_[name] = std::move(found->second);
    warming_.erase(found);
    waited_in_vain_.erase(name);
    progress_task_.schedule_last();
  }
  send(cluster);
  if (name == local_cluster_) update_local_zones(own_.find(local_cluster_)->snapshot());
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
  for (const auto& [name, cluster] : active_) {
    if (cluster->follows_zones()) send(*cluster);
  }
}

void ClusterManager::report_progress() {
  stats::set(stat("warming_clusters", stats::Kind::gauge), std::ssize(warming_));
  stats::set(stat("active_clusters", stats::Kind::gauge), std::ssize(active_));
  for (ClusterWait& wait : waits_) wait.task_.schedule();
  if (on_progress_) on_progress_();
}

bool ClusterManager::holds_start() const {
  return std::ranges::any_of(warming_,
                             [](const auto& named) { return named.second->delays_start(); });
}

void ClusterManager::expect_cluster(const config::Node& name) const {
  if (active_.contains(name.string()) || warming_.contains(name.string())) return;
  std::vector<std::string> names;
  for (const Clusters* clusters : {&active_, &warming_}) {
    for (const auto& [known, cluster] : *clusters) names.push_back(known);
  }
  name.fail(io::concat("there is no cluster named ", io::quote(name.string()),
                       io::suggestion(name.string(), names)));
}

void ClusterManager::expect_cluster_soon(const config::Node& name) {
  promised_ ? promised_->push_back(name) : expect_cluster(name);
}

ClusterWait::ClusterWait(ClusterManager& manager, ClusterManager::Names names,
                         std::function<void()> on_warm)
    : manager_(manager), missing_(std::move(names)), on_warm_(std::move(on_warm)) {
  manager.waits_.push_back(*this);
  task_.schedule_last();
}

void ClusterWait::check() {
  std::erase_if(missing_,
                [this](const std::string& name) { return manager_.active().contains(name); });
  if (!missing_.empty()) return;
  io::Linked<ClusterWait>::unlink();
  std::exchange(on_warm_, nullptr)();  // It may destroy this.
}

}  // namespace mortise::upstream
