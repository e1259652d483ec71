#pragma once

#include "upstream/outlier_rules.hpp"
#include "upstream/roster.hpp"

namespace mortise::upstream {

/// Ejects a cluster's endpoints for failing requests, and lets them back in. Main thread only.
class OutlierDetector {
 public:
  /// `on_change` is called when an endpoint has been ejected or let back in.
  OutlierDetector(const config::Node& config, std::string cluster, std::string_view stat_prefix,
                  io::Callback on_change);
  OutlierDetector(const OutlierDetector&) = delete;
  OutlierDetector& operator=(const OutlierDetector&) = delete;
  ~OutlierDetector() { rules_->on_streak = nullptr; }

  const std::shared_ptr<OutlierRules>& rules() const { return rules_; }
  void set_roster(std::shared_ptr<const Roster> roster);
  /// The endpoint has passed an active check after failing one, or its first.
  void on_passed_check(Endpoint& endpoint);

 private:
  /// The first three are OutlierRules::Streak.
  enum Reason : uint8_t {
    success_rate = 3,
    failure_percentage,
    local_success_rate,
    local_failure_percentage,
    reason_count
  };

  struct Sample {
    Endpoint* endpoint;
    int64_t volume;
    double success_percent;
  };

  void sweep();
  std::vector<Sample> take_samples(EndpointStat successes);
  void judge_by_success_rate(std::vector<Sample> samples, Reason reason);
  void judge_by_failures(std::vector<Sample> samples, Reason reason);
  void eject(Endpoint& endpoint, size_t reason);
  void let_in(Endpoint& endpoint);
  void count_ejected();

  std::shared_ptr<OutlierRules> rules_;
  std::string cluster_;
  stats::Group stats_;
  io::Callback on_change_;
  io::Millis interval_;
  io::Millis base_time_;
  io::Millis max_time_;
  io::Millis jitter_;
  int64_t max_percent_;
  bool always_ejects_one_;
  bool checks_let_in_;
  std::array<int64_t, reason_count> enforced_percent_;
  int64_t rate_least_hosts_;
  int64_t rate_least_volume_;
  double rate_deviations_;
  int64_t failure_least_hosts_;
  int64_t failure_least_volume_;
  int64_t failure_percent_;

  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  int64_t ejected_count_ = 0;
  io::Timer timer_{io::Callback::to<&OutlierDetector::sweep>(this)};
};

}  // namespace mortise::upstream
