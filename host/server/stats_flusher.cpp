#include "server/stats_flusher.hpp"

#include <deque>

#include <mortise/text.hpp>

namespace mortise::server {
namespace {

/// A metric, and what it points to.
struct Entry {
  std::string name;
  std::vector<mt_bin> bins;
  mt_metric metric;
};

}  // namespace

StatsFlusher::StatsFlusher(const config::Node& bootstrap, plugin::Registry& registry)
    : view_(bootstrap["stats_config"]),
      sink_configs_(bootstrap["stats_sinks"]),
      interval_(bootstrap["stats_flush_interval"].milliseconds(5000)) {
  registry.add(*this);
}

plugin::Consumer::Commit StatsFlusher::prepare(plugin::Builder& builder) {
  std::vector<plugin::InstancePtr> sinks;
  for (const config::Node& config : sink_configs_.items()) {
    const plugin::Instance& sink = *sinks.emplace_back(builder.extension(MT_STATS_SINK, config));
    plugin::Builder::require(sink.vtable<mt_stats_sink>().flush != nullptr, sink, config);
  }
  return [this, sinks = std::move(sinks)] { sinks_ = sinks; };
}

void StatsFlusher::on_timer() {
  flush();
  start();
}

void StatsFlusher::flush() {
  view_.flush();
  if (!sinks_.empty()) feed_sinks();
}

void StatsFlusher::feed_sinks() {
  std::deque<Entry> entries;
  std::vector<const mt_metric*> metrics;
  view_.for_each([&](std::string_view name, const stats::Reading& stat) {
    if (!stat.is_used() && !flushed_.contains(stat.cell)) return;
    Entry& entry = entries.emplace_back();
    entry.name = name;
    mt_metric& metric = entry.metric;
    metric = {.size = sizeof(mt_metric), .name = str(entry.name)};
    metrics.push_back(&metric);
    if (stat.distribution) {
      entry.bins = view_.last_interval(stat);
      metric.kind = MT_METRIC_HISTOGRAM;
      metric.bins = entry.bins.data();
      metric.bin_count = entry.bins.size();
      return;
    }
    metric.kind = stat.kind == stats::Kind::gauge ? MT_METRIC_GAUGE : MT_METRIC_COUNTER;
    metric.value = stat.value;
    const uint64_t before = std::exchange(flushed_[stat.cell], metric.value);
    // A counter that has fallen is a new one in the cell of one that has gone.
    if (metric.kind == MT_METRIC_COUNTER)
      metric.growth = metric.value - (before <= metric.value ? before : 0);
  });
  for (const plugin::InstancePtr& sink : sinks_) {
    const plugin::JobHandle owner(*sink, 0, nullptr);
    sink->vtable<mt_stats_sink>().flush(owner.get(), metrics.data(), metrics.size());
  }
}

}  // namespace mortise::server
