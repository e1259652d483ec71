#include "upstream/outlier_detector.hpp"

#include <algorithm>
#include <cmath>

#include "io/log.hpp"
#include "io/random.hpp"

namespace mortise::upstream {
namespace {

// The last two runs are in the order of the reasons.
// clang-format off
#define MORTISE_OUTLIER_STATS(X) \
  X(ejections_active, gauge) \
  X(ejections_overflow, counter) \
  X(ejections_enforced_total, counter) \
  X(ejections_detected_consecutive_5xx, counter) \
  X(ejections_detected_consecutive_gateway_failure, counter) \
  X(ejections_detected_consecutive_local_origin_failure, counter) \
  X(ejections_detected_success_rate, counter) \
  X(ejections_detected_failure_percentage, counter) \
  X(ejections_detected_local_origin_success_rate, counter) \
  X(ejections_detected_local_origin_failure_percentage, counter) \
  X(ejections_enforced_consecutive_5xx, counter) \
  X(ejections_enforced_consecutive_gateway_failure, counter) \
  X(ejections_enforced_consecutive_local_origin_failure, counter) \
  X(ejections_enforced_success_rate, counter) \
  X(ejections_enforced_failure_percentage, counter) \
  X(ejections_enforced_local_origin_success_rate, counter) \
  X(ejections_enforced_local_origin_failure_percentage, counter)
// clang-format on

enum OutlierStat : uint8_t { MORTISE_OUTLIER_STATS(MORTISE_STAT_ENUMERATOR) };
constexpr std::array kStats{MORTISE_OUTLIER_STATS(MORTISE_STAT_DEFINITION)};

}  // namespace

OutlierDetector::OutlierDetector(const config::Node& config, std::string cluster,
                                 std::string_view stat_prefix, io::Callback on_change)
    : rules_(std::make_shared<OutlierRules>(config)),
      cluster_(std::move(cluster)),
      stats_(io::concat(stat_prefix, "outlier_detection."), kStats),
      on_change_(on_change),
      interval_(config["interval"].milliseconds(10'000)),
      base_time_(config["base_ejection_time"].milliseconds(30'000)),
      max_time_(
          config["max_ejection_time"].milliseconds(std::max<io::Millis>(base_time_, 300'000))),
      jitter_(config["max_ejection_time_jitter"].milliseconds()),
      max_percent_(config["max_ejection_percent"].integer(10)),
      always_ejects_one_(config["always_eject_one_host"].boolean()),
      checks_let_in_(config["successful_active_health_check_uneject_host"].boolean(true)),
      enforced_percent_{config["enforcing_consecutive_5xx"].integer(100),
                        config["enforcing_consecutive_gateway_failure"].integer(),
                        config["enforcing_consecutive_local_origin_failure"].integer(100),
                        config["enforcing_success_rate"].integer(100),
                        config["enforcing_failure_percentage"].integer(),
                        config["enforcing_local_origin_success_rate"].integer(100),
                        config["enforcing_failure_percentage_local_origin"].integer()},
      rate_least_hosts_(config["success_rate_minimum_hosts"].integer(5)),
      rate_least_volume_(config["success_rate_request_volume"].integer(100)),
      rate_deviations_(config["success_rate_stdev_factor"].number(1900) / 1000),
      failure_least_hosts_(config["failure_percentage_minimum_hosts"].integer(5)),
      failure_least_volume_(config["failure_percentage_request_volume"].integer(50)),
      failure_percent_(config["failure_percentage_threshold"].integer(85)) {
  if (max_time_ < base_time_)
    config["max_ejection_time"].fail("must be at least base_ejection_time");
  rules_->on_streak = [this](Endpoint& endpoint, OutlierRules::Streak streak) {
    const bool is_member = std::ranges::any_of(
        roster_->members, [&](const Member& member) { return member.endpoint.get() == &endpoint; });
    if (is_member) eject(endpoint, streak);
  };
}

void OutlierDetector::set_roster(std::shared_ptr<const Roster> roster) {
  roster_ = std::move(roster);
  count_ejected();
  if (!timer_.running()) timer_.start(interval_);
}

void OutlierDetector::count_ejected() {
  ejected_count_ = std::ranges::count_if(
      roster_->members, [](const Member& member) { return member.endpoint->health.ejected; });
  stats::set(stats_[ejections_active], ejected_count_);
}

void OutlierDetector::on_passed_check(Endpoint& endpoint) {
  if (checks_let_in_ && endpoint.health.ejected) let_in(endpoint);
}

void OutlierDetector::eject(Endpoint& endpoint, size_t reason) {
  Health& health = endpoint.health;
  if (health.ejected) return;
  stats_[ejections_detected_consecutive_5xx + reason].add();
  const bool has_room = (ejected_count_ + 1) * 100 <= max_percent_ * std::ssize(roster_->members);
  if (!has_room && !(always_ejects_one_ && ejected_count_ == 0))
    return stats_[ejections_overflow].add();
  if (static_cast<int64_t>(io::random_below(100)) >= enforced_percent_[reason]) return;

  stats_[ejections_enforced_total].add();
  stats_[ejections_enforced_consecutive_5xx + reason].add();
  stats::set(stats_[ejections_active], ++ejected_count_);
  if (health.ejections * base_time_ < max_time_) ++health.ejections;
  health.ejected = true;
  health.changed_ms = io::Loop::current().now();
  health.ejected_for =
      std::min(health.ejections * base_time_, max_time_) + io::random_below(jitter_ + 1);
  const std::string_view name = kStats[ejections_detected_consecutive_5xx + reason].name;
  io::log(MT_LOG_INFO, "upstream", "cluster ", cluster_, ": ", endpoint.address.text(),
          " is ejected for ", health.ejected_for,
          " ms: ", name.substr(std::string_view("ejections_detected_").size()));
  on_change_();
}

void OutlierDetector::let_in(Endpoint& endpoint) {
  endpoint.health.ejected = false;
  endpoint.health.changed_ms = io::Loop::current().now();
  for (auto& streak : endpoint.streaks) streak = 0;
  stats::set(stats_[ejections_active], --ejected_count_);
  on_change_();
}

void OutlierDetector::sweep() {
  const io::Millis now = io::Loop::current().now();
  for (const Member& member : roster_->members) {
    Health& health = member.endpoint->health;
    if (health.ejected) {
      if (now - health.changed_ms >= health.ejected_for) let_in(*member.endpoint);
    } else if (health.ejections != 0 && now - health.changed_ms >= interval_) {
      --health.ejections;
    }
  }
  const std::vector<Sample> external = take_samples(external_successes);
  judge_by_success_rate(external, success_rate);
  judge_by_failures(external, failure_percentage);
  const std::vector<Sample> local = take_samples(local_successes);
  judge_by_success_rate(local, local_success_rate);
  judge_by_failures(local, local_failure_percentage);
  timer_.start(interval_);
}

// The count of failures follows that of successes.
std::vector<OutlierDetector::Sample> OutlierDetector::take_samples(EndpointStat successes) {
  std::vector<Sample> samples;
  for (const Member& member : roster_->members) {
    Endpoint& endpoint = *member.endpoint;
    auto growth = [&](uint32_t stat) {
      const int64_t total = endpoint.stats[stat].value();
      return total - std::exchange(endpoint.health.outcomes_seen[stat - external_successes], total);
    };
    const int64_t good = growth(successes);
    const int64_t volume = good + growth(successes + 1);
    if (volume == 0 || endpoint.health.ejected) continue;
    samples.push_back(
        {&endpoint, volume, 100 * static_cast<double>(good) / static_cast<double>(volume)});
  }
  return samples;
}

void OutlierDetector::judge_by_success_rate(std::vector<Sample> samples, Reason reason) {
  std::erase_if(samples, [&](const Sample& sample) { return sample.volume < rate_least_volume_; });
  if (samples.empty() || std::ssize(samples) < rate_least_hosts_) return;
  const auto count = static_cast<double>(samples.size());
  double sum = 0;
  for (const Sample& sample : samples) sum += sample.success_percent;
  double squares = 0;
  for (const Sample& sample : samples) squares += std::pow(sample.success_percent - sum / count, 2);
  const double threshold = sum / count - rate_deviations_ * std::sqrt(squares / count);
  for (const Sample& sample : samples) {
    if (sample.success_percent < threshold) eject(*sample.endpoint, reason);
  }
}

void OutlierDetector::judge_by_failures(std::vector<Sample> samples, Reason reason) {
  std::erase_if(samples,
                [&](const Sample& sample) { return sample.volume < failure_least_volume_; });
  if (std::ssize(samples) < failure_least_hosts_) return;
  for (const Sample& sample : samples) {
    if (100 - sample.success_percent >= static_cast<double>(failure_percent_))
      eject(*sample.endpoint, reason);
  }
}

}  // namespace mortise::upstream
