#include "server/overload.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>

#include "io/text.hpp"
#include "net/pressure.hpp"

namespace mortise::server {
namespace {

constexpr std::string_view kMonitors = "envoy.extensions.resource_monitors.";

/// The memory that is resident and not backed by files. Asking the allocator would stop the
/// workers.
double private_memory() {
  double size = 0;
  double resident = 0;
  double shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

std::function<void(double)> setting(net::Measure& measure) {
  return [&measure](double strength) { measure.set(static_cast<float>(strength)); };
}

}  // namespace

OverloadManager::OverloadManager(const config::Node& config, net::ListenerManager& listeners)
    : listeners_(listeners),
      interval_(config["refresh_interval"].milliseconds(1000)),
      least_tracked_(
          size_t{1}
          << config["buffer_factory_config"]["minimum_account_to_track_power_of_two"].integer(20)) {
  for (const config::Node& monitor : config["resource_monitors"].items()) add_monitor(monitor);
  for (const config::Node& action : config["actions"].items()) add_action(action);
}

OverloadManager::~OverloadManager() { net::pressure.connection_limit = UINT64_MAX; }

void OverloadManager::add_monitor(const config::Node& monitor) {
  const std::string name = monitor["name"].string();
  const config::Node any = monitor["typed_config"];
  const std::string_view type = any.type().substr(std::min(kMonitors.size(), any.type().size()));
  std::function<double()> measure;
  if (type == "fixed_heap.v3.FixedHeapConfig") {
    measure = [limit = any["max_heap_size_bytes"].number()] { return private_memory() / limit; };
  } else if (type == "downstream_connections.v3.DownstreamConnectionsConfig") {
    net::pressure.connection_limit = any["max_active_downstream_connections"].integer();
    measure = [] {
      return static_cast<double>(net::pressure.connections) /
             static_cast<double>(net::pressure.connection_limit);
    };
  } else if (type == "injected_resource.v3.InjectedResourceConfig") {
    measure = [path = any["filename"].string()] {
      double pressure = 0;
      std::ifstream(path) >> pressure;
      return pressure;
    };
  } else {
    any.fail_type("the monitors are fixed_heap, downstream_connections and injected_resource");
  }
  const stats::Stat shown =
      stats::named(io::concat("overload.", name, ".pressure"), stats::Kind::gauge);
  if (!monitors_.emplace(name, Monitor{measure, shown}).second)
    monitor["name"].fail("an earlier monitor has this name");
}

std::function<void(double)> OverloadManager::effect_of(const config::Node& name) {
  const std::map<std::string, std::function<void(double)>> effects{
      {"stop_accepting_requests", setting(net::pressure.refuse_requests)},
      {"disable_http_keepalive", setting(net::pressure.disable_keepalive)},
      {"reject_incoming_connections", setting(net::pressure.refuse_connections)},
      {"stop_accepting_connections",
       [this, paused = false](double strength) mutable {
         if (std::exchange(paused, strength >= 1) != (strength >= 1)) listeners_.set_paused(paused);
       }},
      // Each eighth of the strength halves the size from which streams are reset.
      {"reset_high_memory_stream",
       [this](double strength) {
         if (strength > 0)
           listeners_.shed_memory(least_tracked_
                                  << (7 - std::min(static_cast<int>(strength * 8), 7)));
       }},
      {"shrink_heap", [due = io::Millis{0}](double strength) mutable {
         if (strength < 1 || io::Loop::current().now() < due) return;
         due = io::Loop::current().now() + 10'000;
         malloc_trim(0);
       }}};
  std::vector<std::string> known;
  for (const auto& [suffix, effect] : effects) {
    if (name.string() == known.emplace_back("envoy.overload_actions." + suffix)) return effect;
  }
  name.fail(io::concat("the action ", io::quote(name.string()), " is not supported",
                       io::suggestion(name.string(), known)));
}

void OverloadManager::add_action(const config::Node& action) {
  const std::string prefix = io::concat("overload.", action["name"].string(), '.');
  Action& added =
      actions_.emplace_back(Action{{},
                                   effect_of(action["name"]),
                                   stats::named(prefix + "active", stats::Kind::gauge),
                                   stats::named(prefix + "scale_percent", stats::Kind::gauge)});
  for (const config::Node& trigger : action["triggers"].items()) {
    const auto monitor = monitors_.find(trigger["name"].string());
    if (monitor == monitors_.end()) trigger["name"].fail("no resource monitor has this name");
    const config::Node scaled = trigger["scaled"];
    const double threshold = trigger["threshold"]["value"].number();
    added.triggers.push_back({&monitor->second, scaled["scaling_threshold"].number(threshold),
                              scaled["saturation_threshold"].number(threshold)});
    if (scaled && added.triggers.back().from >= added.triggers.back().full)
      scaled.fail("scaling_threshold must be below saturation_threshold");
  }
}

void OverloadManager::start() {
  if (!monitors_.empty()) refresh();
}

void OverloadManager::refresh() {
  for (auto& [name, monitor] : monitors_) monitor.pressure = monitor.measure();
  for (const Action& action : actions_) {
    double strength = 0;
    for (const auto& [monitor, from, full] : action.triggers) {
      if (monitor->pressure >= from)
        strength = std::max(
            strength, monitor->pressure >= full ? 1 : (monitor->pressure - from) / (full - from));
    }
    action.apply(strength);
    stats::set(action.active, strength >= 1 ? 1 : 0);
    stats::set(action.scale, static_cast<int64_t>(strength * 100));
  }
  for (const auto& [name, monitor] : monitors_)
    stats::set(monitor.shown, static_cast<int64_t>(monitor.pressure * 100));
  timer_.start(interval_);
}

}  // namespace mortise::server
