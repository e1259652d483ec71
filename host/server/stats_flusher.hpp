#pragma once

#include <unordered_map>

#include "plugin/registry.hpp"
#include "stats/view.hpp"

namespace mortise::server {

/// Ends an interval of the stats every `stats_flush_interval`, and gives them to the `stats_sinks`.
/// What it remembers outlasts a sink's reload, so no growth is lost or sent twice. Main thread
/// only.
class StatsFlusher final : public plugin::Consumer {
 public:
  /// Throws config::Error.
  StatsFlusher(const config::Node& bootstrap, plugin::Registry& registry);

  const stats::View& view() const { return view_; }

  /// Waits an interval, flushes, and repeats.
  void start() { timer_.start(interval_); }
  void flush();

 private:
  Commit prepare(plugin::Builder& builder) override;
  void on_timer();
  void feed_sinks();

  stats::View view_;
  config::Node sink_configs_;
  io::Millis interval_;
  std::vector<plugin::InstancePtr> sinks_;
  /// By cell: the last value of each counter and gauge that has ever been seen above 0.
  std::unordered_map<uint32_t, uint64_t> flushed_;
  io::Timer timer_{io::Callback::to<&StatsFlusher::on_timer>(this)};
};

}  // namespace mortise::server
