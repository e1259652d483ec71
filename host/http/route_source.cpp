#include "http/route_source.hpp"

#include "http/stream_config.hpp"
#include "io/log.hpp"

namespace mortise::http {

RouteSource::RouteSource(const config::Node& manager, upstream::ClusterManager& clusters,
                         std::function<Build()> build)
    : clusters_(clusters), build_(std::move(build)), own_routes_(manager["route_config"]) {
  if (const config::Node rds = manager["rds"]) {
    if (!rds["config_source"]) rds.fail("needs a config_source");
    if (!rds["route_config_name"]) rds.fail("needs a route_config_name");
    source_ = config::Sources::open(rds["config_source"]);
    name_ = rds["route_config_name"].string();
    stat_prefix_ = io::concat(stat_prefix_of(manager), "rds.", name_, '.');
  }
  for (const config::Node& filter : manager["http_filters"].items()) {
    if (filter["typed_config"].type() == "envoy.extensions.filters.http.on_demand.v3.OnDemand")
      fetches_clusters_ = true;
  }
}

void RouteSource::start(const Names& clusters, std::function<void()> on_change) {
  on_change_ = std::move(on_change);
  if (!source_) {
    if (!must_wait_for(clusters)) become_warm();
    return;
  }
  subscription_ = source_->subscribe(
      {.type = config::ResourceType::routes,
       .name = name_,
       .stat_prefix = stat_prefix_,
       .on_resource = [this](const config::ResourcePtr& resource) { on_routes(resource); },
       .on_settled =
           [this] {
             if (!wait_) become_warm();
           }});
}

RouteSource::Build RouteSource::build_with(const config::ResourcePtr& resource) {
  const config::ResourcePtr before = std::exchange(live_, resource);
  Build build;
  try {
    build = build_();
    resource->node().refuse_unread();
  } catch (const config::Error&) {
    live_ = before;
    throw;
  }
  live_ = before;
  return {build.clusters, [this, resource, build] {
            build.commit();
            live_ = resource;
            live_clusters_ = std::make_shared<Names>(*build.clusters);
          }};
}

void RouteSource::on_routes(const config::ResourcePtr& resource) {
  const Build build = build_with(resource);
  waiting_ = resource;
  if (must_wait_for(*build.clusters)) return;
  waiting_.reset();
  build.commit();
  become_warm();
}

bool RouteSource::must_wait_for(const Names& named) {
  Names missing = fetches_clusters_ ? Names() : clusters_.worth_waiting_for(named);
  if (live_clusters_)
    std::erase_if(missing,
                  [this](const std::string& name) { return live_clusters_->contains(name); });
  wait_.reset();
  if (missing.empty()) {
    wait_timer_.stop();
    return false;
  }
  wait_ = std::make_unique<upstream::ClusterWait>(clusters_, std::move(missing),
                                                  [this] { end_wait(); });
  // A later version takes the place of one that is waiting, and its deadline too.
  if (!wait_timer_.running()) {
    wait_began_ = std::chrono::system_clock::now();
    wait_timer_.start(upstream::ClusterManager::kHandOver);
  }
  return true;
}

void RouteSource::end_wait() {
  clusters_.stop_waiting_for(wait_->missing());
  wait_.reset();
  wait_timer_.stop();
  try {
    // Plugins may have been reloaded since these routes were checked, so they are built again.
    if (const config::ResourcePtr resource = std::exchange(waiting_, nullptr))
      build_with(resource).commit();
  } catch (const config::Error& error) {
    io::log(MT_LOG_WARNING, "xds", "keeping the earlier routes: ", error.what());
  }
  become_warm();
}

void RouteSource::become_warm() {
  if (!std::exchange(warm_, true)) on_change_();
}

void RouteSource::add_awaited(std::vector<config::Awaited>& list) const {
  if (subscription_) subscription_->add_awaited(list);
  if (!wait_) return;
  for (const std::string& name : wait_->missing()) {
    list.push_back(
        {.what = "cluster",
         .name = name,
         .since = wait_began_,
         .deadline = wait_began_ + std::chrono::milliseconds(upstream::ClusterManager::kHandOver)});
  }
}

}  // namespace mortise::http
