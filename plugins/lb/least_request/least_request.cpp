// envoy.load_balancing_policies.least_request: prefers endpoints with few requests under way.
#include <mortise/weighted_turns.hpp>

namespace {

using mortise::services;

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : Settings(mortise::policy_config(setup.config, "least_request_lb_config")) {}

  explicit Settings(const mortise::Config& config)
      : choices(config["choice_count"].integer(2)),
        scans_all(config["selection_method"].string() == "FULL_SCAN"),
        bias(config["active_request_bias"], 1),
        slow_start(config["slow_start_config"]) {
    config["enable_full_scan"].ignore();  // Envoy never implemented it.
  }

  double load_bias() const {
    const double value = bias.value();
    return value >= 0 ? value : 1;
  }

  uint64_t choices;
  bool scans_all;
  mortise::RuntimeNumber bias;
  mortise::SlowStart slow_start;
};

class Cursor {
 public:
  static constexpr bool kCountsRequests = true;

  Cursor(const Settings& settings, mortise::Candidates candidates)
      : settings_(settings),
        candidates_(candidates),
        weighted_(candidates, settings.slow_start, settings.load_bias()) {}

  size_t pick(const mt_pick_request& /*request*/) {
    if (weighted_.is_needed()) return weighted_.pick();
    return settings_.scans_all ? best_of_all() : best_of_sample();
  }

 private:
  uint32_t load(size_t index) const { return mortise::active_requests(*candidates_[index]); }
  size_t draw() const { return services.environment->random() % candidates_.size(); }

  size_t best_of_sample() const {
    size_t best = draw();
    for (uint64_t drawn = 1; drawn < settings_.choices && load(best) != 0; ++drawn) {
      if (const size_t rival = draw(); load(rival) < load(best)) best = rival;
    }
    return best;
  }

  /// Each of those that tie has the same chance.
  size_t best_of_all() const {
    size_t best = 0;
    uint32_t least = UINT32_MAX;
    uint64_t ties = 0;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const uint32_t found = load(i);
      if (found > least) continue;
      ties = found < least ? 1 : ties + 1;
      least = found;
      if (services.environment->random() % ties == 0) best = i;
    }
    return best;
  }

  const Settings& settings_;
  mortise::Candidates candidates_;
  mortise::WeightedTurns weighted_;
};

constexpr const char* kName = "envoy.load_balancing_policies.least_request";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.least_request.v3.LeastRequest";

}  // namespace

MORTISE_PLUGIN(.name = "least_request", .version = MORTISE_VERSION,
               .factories = {mortise::load_balancer<Settings, Cursor>(kName, kType)})
