// envoy.load_balancing_policies.random: any endpoint. As in Envoy, weights play no part.
#include <mortise/load_balancer.hpp>

namespace {

using mortise::NoSettings;

class Cursor {
 public:
  Cursor(const NoSettings& /*settings*/, mortise::Candidates candidates)
      : count_(candidates.size()) {}

  size_t pick(const mt_pick_request& /*request*/) const {
    return mortise::services.environment->random() % count_;
  }

 private:
  size_t count_;
};

constexpr const char* kName = "envoy.load_balancing_policies.random";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.random.v3.Random";

}  // namespace

MORTISE_PLUGIN(.name = "random", .version = MORTISE_VERSION,
               .factories = {mortise::load_balancer<NoSettings, Cursor>(kName, kType)})
