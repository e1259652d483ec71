#pragma once

#include "upstream/cluster_manager.hpp"

namespace mortise::http {

/// Where a connection manager's routes come from, and when a version of them may go live: once the
/// clusters that it newly names are warm.
class RouteSource {
 public:
  using Names = upstream::ClusterManager::Names;

  /// The manager, built with some routes and not yet in service.
  struct Build {
    std::shared_ptr<const Names> clusters;
    std::function<void()> commit;
  };

  /// `build` throws config::Error, and uses `routes`. So does this.
  RouteSource(const config::Node& manager, upstream::ClusterManager& clusters,
              std::function<Build()> build);

  /// `clusters` are those that the first build named.
  void start(const Names& clusters, std::function<void()> on_change);

  /// Absent until the first have come.
  config::Node routes() const {
    return source_ ? (live_ ? live_->node() : config::Node()) : own_routes_;
  }

  bool is_warm() const { return warm_; }
  void add_awaited(std::vector<config::Awaited>& list) const;

 private:
  void on_routes(const config::ResourcePtr& resource);
  Build build_with(const config::ResourcePtr& resource);
  bool must_wait_for(const Names& named);
  void end_wait();
  void become_warm();

  upstream::ClusterManager& clusters_;
  std::function<Build()> build_;
  config::Node own_routes_;
  config::SourcePtr source_;  ///< Null if the routes are the manager's own.
  std::string name_;
  std::string stat_prefix_;
  bool fetches_clusters_ = false;

  std::function<void()> on_change_;
  config::ResourcePtr live_;
  config::ResourcePtr waiting_;
  std::shared_ptr<const Names> live_clusters_;
  std::unique_ptr<upstream::ClusterWait> wait_;
  config::Time wait_began_;
  io::Timer wait_timer_{io::Callback::to<&RouteSource::end_wait>(this)};
  std::unique_ptr<config::Subscription> subscription_;
  bool warm_ = false;
};

}  // namespace mortise::http
