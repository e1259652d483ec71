// envoy.load_balancing_policies.round_robin: endpoints take turns, in proportion to their weights.
#include <algorithm>
#include <functional>
#include <optional>

#include <mortise/edf_scheduler.hpp>
#include <mortise/plugin.hpp>

namespace {

class Cursor {
 public:
  Cursor(mt_group snapshot, uint64_t seed) : count_(snapshot.count), next_(seed % count_) {
    std::vector<uint32_t> weights(count_);
    for (size_t i = 0; i < count_; ++i) weights[i] = snapshot.items[i]->endpoint->weight;
    const bool uneven = std::ranges::adjacent_find(weights, std::not_equal_to()) != weights.end();
    if (uneven) scheduler_.emplace(weights, seed);
  }

  size_t pick() {
    if (scheduler_) return scheduler_->pick();
    if (++next_ == count_) next_ = 0;
    return next_;
  }

 private:
  size_t count_;
  size_t next_;
  std::optional<mortise::EdfScheduler> scheduler_;
};

void* create_cursor(void* /*table*/, mt_group snapshot, uint64_t seed) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): like the host, abort when memory runs out.
  return new Cursor(snapshot, seed);
}

void release_cursor(void* cursor) noexcept { delete static_cast<Cursor*>(cursor); }

mt_pick pick(void* cursor, const mt_pick_request* /*request*/) noexcept {
  return {MT_PICK_ENDPOINT, static_cast<Cursor*>(cursor)->pick()};
}

constexpr mt_load_balancer kBalancer{.size = sizeof(mt_load_balancer),
                                     .create_cursor = create_cursor,
                                     .release_cursor = release_cursor,
                                     .pick = pick};

constexpr const char* kName = "envoy.load_balancing_policies.round_robin";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.round_robin.v3.RoundRobin";

}  // namespace

MORTISE_PLUGIN(.name = "round_robin", .version = MORTISE_VERSION,
               .factories = {mortise::factory<mortise::NoSettings>(MT_LOAD_BALANCER, kName, kType,
                                                                   &kBalancer)})
