#include "xds/dynamic_config.hpp"

#include "io/log.hpp"

namespace mortise::xds {
namespace {

constexpr io::Millis kLongestStart = 15'000;
constexpr io::Millis kLogInterval = 10'000;
constexpr size_t kMostLogged = 10;

config::SourcePtr open_if_set(const config::Node& source) {
  return source ? config::Sources::open(source) : nullptr;
}

std::string describe(const Warming& warming, const config::Awaited& awaited) {
  const auto seconds_until = [](config::Time time) {
    return std::chrono::round<std::chrono::seconds>(time - std::chrono::system_clock::now())
        .count();
  };
  return io::concat(
      "the ", warming.kind, warming.name.empty() ? "" : ' ' + io::quote(warming.name),
      " has awaited ", awaited.what, ' ', io::quote(awaited.name),
      awaited.server.empty() ? "" : " from " + awaited.server, " for ",
      -seconds_until(awaited.since), " s, ",
      awaited.deadline ? io::concat("with ", seconds_until(*awaited.deadline), " s to go")
                       : "with no deadline",
      awaited.near_misses.empty() ? ""
                                  : "; the server did send " + io::join(awaited.near_misses, ", "));
}

}  // namespace

DynamicConfig::DynamicConfig(const config::Node& bootstrap, upstream::ClusterManager& clusters,
                             net::ListenerManager& listeners, config::RuntimeLayers& runtime)
    : clusters_(clusters),
      listeners_(listeners),
      runtime_(runtime),
      cluster_source_(open_if_set(bootstrap["dynamic_resources"]["cds_config"])),
      listener_source_(open_if_set(bootstrap["dynamic_resources"]["lds_config"])) {
  const config::Node layers = bootstrap["layered_runtime"]["layers"];
  for (size_t i = 0; i < layers.count(); ++i) {
    const config::Node layer = layers.item(i)["rtds_layer"];
    if (!layer) continue;
    if (!layer["name"] || !layer["rtds_config"]) layer.fail("needs a name and an rtds_config");
    runtime_layers_.push_back(
        {i, layer["name"].string(), config::Sources::open(layer["rtds_config"])});
  }
}

void DynamicConfig::start(std::function<void()> on_ready) {
  on_ready_ = std::move(on_ready);
  deadline_.start(kLongestStart);
  log_timer_.start(kLogInterval);
  listeners_.start([this] { advance_task_.schedule_last(); });
  clusters_.start([this] { advance_task_.schedule_last(); });
  for (const RuntimeLayer& layer : runtime_layers_) follow_runtime(layer);
  if (!cluster_source_) return;
  subscribe(
      *cluster_source_,
      {.type = config::ResourceType::cluster,
       .stat_prefix = "cluster_manager.cds.",
       .on_resource = [this](const config::ResourcePtr& resource) { clusters_.update(resource); },
       .on_absent = [this](const std::string& name) { clusters_.remove(name); }});
}

void DynamicConfig::subscribe(const config::Source& source, config::Interest interest) {
  interest.on_settled = [this] { advance_task_.schedule_last(); };
  subscriptions_.push_back(source.subscribe(std::move(interest)));
}

void DynamicConfig::follow_runtime(const RuntimeLayer& layer) {
  subscribe(
      *layer.source,
      {.type = config::ResourceType::runtime,
       .name = layer.name,
       .stat_prefix = "runtime.",
       .on_resource =
           [this, &layer](const config::ResourcePtr& resource) {
             runtime_.replace(layer.index, config::read_runtime_values(resource->node()["layer"]));
           },
       .on_absent = [this, &layer](const std::string&) { runtime_.replace(layer.index, {}); }});
}

bool DynamicConfig::holds_start() const {
  if (!overdue_) {
    return clusters_.holds_start() || listeners_.is_warming() ||
           std::ranges::any_of(subscriptions_, [](const auto& one) { return !one->is_settled(); });
  }
  return std::ranges::any_of(warming(), [](const Warming& one) {
    return std::ranges::any_of(one.awaits, &config::Awaited::has_own_timeout);
  });
}

void DynamicConfig::advance() {
  // Listeners name clusters, so they are asked for once the clusters are known.
  if (listener_source_ &&
      (overdue_ || std::ranges::all_of(subscriptions_, &config::Subscription::is_settled))) {
    subscribe(*std::exchange(listener_source_, nullptr),
              {.type = config::ResourceType::listener,
               .stat_prefix = "listener_manager.lds.",
               .on_resource =
                   [this](const config::ResourcePtr& resource) { listeners_.update(resource); },
               .on_absent = [this](const std::string& name) { listeners_.remove(name); }});
  }
  if (!on_ready_ || holds_start()) return;
  deadline_.stop();
  if (overdue_) {
    io::log(MT_LOG_WARNING, "server", "starting with what is warm");
    log_warming();
  }
  std::exchange(on_ready_, nullptr)();
}

void DynamicConfig::on_deadline() {
  overdue_ = true;
  advance();
}

std::vector<Warming> DynamicConfig::warming() const {
  std::vector<Warming> all{{.kind = "server"}};
  for (const auto& subscription : subscriptions_) subscription->add_awaited(all.front().awaits);
  for (const auto& [name, cluster] : clusters_.warming())
    all.push_back({"cluster", name, cluster->awaited()});
  // A live listener may have routes that are waiting.
  for (const auto& entry : listeners_.entries())
    all.push_back({"listener", entry.latest().name(), entry.latest().awaited()});
  std::erase_if(all, [](const Warming& one) { return one.awaits.empty(); });
  return all;
}

void DynamicConfig::log_warming() {
  log_timer_.start(kLogInterval);
  const config::Time long_ago =
      std::chrono::system_clock::now() - std::chrono::milliseconds(kLogInterval / 2);
  size_t count = 0;
  for (const Warming& one : warming()) {
    for (const config::Awaited& awaited : one.awaits) {
      if (awaited.since < long_ago && ++count <= kMostLogged)
        io::log(MT_LOG_WARNING, "warming", describe(one, awaited));
    }
  }
  if (count > kMostLogged)
    io::log(MT_LOG_WARNING, "warming", count - kMostLogged, " more are listed at /warming");
}

}  // namespace mortise::xds
