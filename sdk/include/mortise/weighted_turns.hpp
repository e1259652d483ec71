// Taking turns by weight, with slow start, for load balancers.
#pragma once

#include <cmath>

#include "edf_scheduler.hpp"
#include "load_balancer.hpp"

namespace mortise {

/// Envoy's SlowStartConfig. Without one, the window is empty.
struct SlowStart {
  explicit SlowStart(const Config& config)
      : window_ms(config["slow_start_window"].duration().count()),
        aggression(config["aggression"], 1),
        least(config["min_weight_percent"] ? config["min_weight_percent"]["value"].number() / 100
                                           : 0.1) {}

  /// The part of its weight that an endpoint of this age has.
  double factor(uint64_t age_ms) const {
    if (age_ms >= window_ms) return 1;
    const double progress = static_cast<double>(age_ms) / static_cast<double>(window_ms);
    const double speed = aggression.value();
    return std::max(least, std::pow(progress, speed > 0 ? 1 / speed : 1));
  }

  uint64_t window_ms;
  RuntimeNumber aggression;
  double least;
};

/// One worker's schedule for a group. A ramp depends only on the endpoint's age, which the host
/// keeps, so nothing that happens to other endpoints disturbs it.
class WeightedTurns {
 public:
  /// A candidate's weight is divided by (its active requests + 1) to the power of `load_bias`.
  WeightedTurns(Candidates candidates, const SlowStart& slow_start, double load_bias = 0)
      : candidates_(candidates), slow_start_(slow_start), load_bias_(load_bias) {
    for (const mt_candidate* candidate : candidates) {
      uneven_ = uneven_ || candidate->endpoint->weight != candidates.front()->endpoint->weight;
      ramps_end_ms_ = std::max(ramps_end_ms_, candidate->since_ms + slow_start.window_ms);
    }
    const uint64_t now = services.timer->now_ms();
    ramping_ = slow_start.window_ms != 0 && now < ramps_end_ms_;
    if (!is_needed()) return;
    ramped_.resize(candidates.size());
    loaded_.resize(candidates.size());
    scheduler_ = EdfScheduler(candidates.size());
    reweigh(now);
  }

  /// False if all have the same weight, in which case the balancer picks in its own way.
  bool is_needed() const { return uneven_ || ramping_; }

  /// Only while `is_needed`.
  size_t pick() {
    if (ramping_ && services.timer->now_ms() >= next_step_ms_) reweigh(services.timer->now_ms());
    return scheduler_.pick([this](size_t index) { return loaded_weight(index); });
  }

 private:
  /// A ramp rises in steps, since each takes O(n).
  static constexpr uint64_t kSteps = 100;
  static constexpr uint64_t kShortestStepMs = 20;
  static constexpr double kLeastFactor = 1e-6;

  double loaded_weight(size_t index) const {
    if (load_bias_ == 0) return ramped_[index];
    const double load = active_requests(*candidates_[index]) + 1.0;
    const double divisor = load_bias_ == 1 ? load : std::pow(load, load_bias_);
    return ramped_[index] * std::max(1 / divisor, kLeastFactor);
  }

  void reweigh(uint64_t now) {
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const mt_candidate& candidate = *candidates_[i];
      const uint64_t age = now - std::min(now, candidate.since_ms);
      ramped_[i] = candidate.endpoint->weight * std::max(slow_start_.factor(age), kLeastFactor);
      loaded_[i] = loaded_weight(i);
    }
    scheduler_.restart(loaded_);
    ramping_ = ramping_ && now < ramps_end_ms_;
    next_step_ms_ = now + std::max(slow_start_.window_ms / kSteps, kShortestStepMs);
  }

  Candidates candidates_;
  const SlowStart& slow_start_;
  double load_bias_;
  bool uneven_ = false;
  bool ramping_ = false;
  uint64_t ramps_end_ms_ = 0;
  uint64_t next_step_ms_ = 0;
  std::vector<double> ramped_;  ///< The weights after slow start,
  std::vector<double> loaded_;  ///< and after the load too, as of the last step.
  EdfScheduler scheduler_{0};
};

}  // namespace mortise
