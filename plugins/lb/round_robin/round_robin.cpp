// envoy.load_balancing_policies.round_robin: endpoints take turns, in proportion to their weights.
#include <mortise/weighted_turns.hpp>

namespace {

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : slow_start(
            mortise::policy_config(setup.config, "round_robin_lb_config")["slow_start_config"]) {}

  mortise::SlowStart slow_start;
};

class Cursor {
 public:
  Cursor(const Settings& settings, mortise::Candidates candidates)
      : weighted_(candidates, settings.slow_start),
        count_(candidates.size()),
        last_(mortise::services.environment->random() % count_) {}

  size_t pick(const mt_pick_request& /*request*/) {
    if (weighted_.is_needed()) return weighted_.pick();
    if (++last_ == count_) last_ = 0;
    return last_;
  }

 private:
  mortise::WeightedTurns weighted_;
  size_t count_;
  size_t last_;
};

constexpr const char* kName = "envoy.load_balancing_policies.round_robin";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.round_robin.v3.RoundRobin";

}  // namespace

MORTISE_PLUGIN(.name = "round_robin", .version = MORTISE_VERSION,
               .factories = {mortise::load_balancer<Settings, Cursor>(kName, kType)})
