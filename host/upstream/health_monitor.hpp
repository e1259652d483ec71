#pragma once

#include <unordered_map>

#include "upstream/check_events.hpp"
#include "upstream/check_rules.hpp"
#include "upstream/snapshot.hpp"
#include "upstream/transports.hpp"

namespace mortise::upstream {

/// Runs a cluster's active health checks. Main thread only.
class HealthMonitor {
 public:
  /// Hears of each probe's outcome. `changed` is true if the endpoint's standing may have.
  using Observer = std::function<void(Endpoint& endpoint, bool changed)>;

  HealthMonitor(const config::Node& check, const ClusterSettings& settings, Observer observer);
  HealthMonitor(const HealthMonitor&) = delete;
  HealthMonitor& operator=(const HealthMonitor&) = delete;
  ~HealthMonitor();

  /// They apply from the next probe.
  void set_plugins(plugin::InstancePtr checker, Codecs codecs);
  /// Starts checking the members that are new, and stops for those that have gone.
  void set_roster(const Roster& roster, const Transports& transports);

 private:
  class Session;
  friend struct ProbeService;

  CheckRules rules_;
  CheckEvents events_;
  std::shared_ptr<const ClusterSettings> probe_settings_;
  stats::Stat traffic_;
  stats::Group stats_;
  Observer observer_;
  plugin::InstancePtr checker_;
  Codecs codecs_;
  std::unordered_map<const Endpoint*, std::unique_ptr<Session>> sessions_;
};

extern const mt_probe_service kProbeService;

}  // namespace mortise::upstream
