#include "upstream/priority_load.hpp"

#include <algorithm>

namespace mortise::upstream {
namespace {

/// Hands out what is `left` in order, to each by its part of `total`. Returns the first to get any.
template <typename Size>
uint32_t* hand_out(std::span<const PriorityCensus> priorities, Size PriorityCensus::* size,
                   size_t total, std::span<PriorityLoad> loads, uint32_t PriorityLoad::* load,
                   uint32_t& left) {
  uint32_t* first = nullptr;
  for (size_t i = 0; i < priorities.size(); ++i) {
    if (first == nullptr && priorities[i].*size != 0) first = &(loads[i].*load);
    loads[i].*load = std::min<size_t>(left, priorities[i].*size * 100 / total);
    left -= loads[i].*load;
  }
  return first;
}

}  // namespace

std::vector<PriorityLoad> distribute(std::span<const PriorityCensus> priorities,
                                     double panic_threshold) {
  std::vector<PriorityLoad> loads(priorities.size());
  size_t capacity = 0;
  size_t count = 0;
  for (const PriorityCensus& priority : priorities) {
    capacity += priority.healthy_capacity + priority.degraded_capacity;
    count += priority.count;
  }
  for (size_t i = 0; i < priorities.size() && capacity < 100; ++i) {
    const auto available =
        static_cast<double>(priorities[i].healthy_count + priorities[i].degraded_count);
    loads[i].panic =
        100 * available / static_cast<double>(std::max<size_t>(priorities[i].count, 1)) <
        panic_threshold;
  }

  uint32_t left = 100;
  uint32_t* first = nullptr;
  if (count != 0 && std::ranges::all_of(loads, &PriorityLoad::panic)) {
    first =
        hand_out(priorities, &PriorityCensus::count, count, loads, &PriorityLoad::healthy, left);
  } else if (capacity != 0) {
    capacity = std::min<size_t>(capacity, 100);
    first = hand_out(priorities, &PriorityCensus::healthy_capacity, capacity, loads,
                     &PriorityLoad::healthy, left);
    uint32_t* degraded = hand_out(priorities, &PriorityCensus::degraded_capacity, capacity, loads,
                                  &PriorityLoad::degraded, left);
    if (first == nullptr) first = degraded;
  }
  // What rounding left over.
  if (!loads.empty()) *(first ? first : &loads.front().healthy) += left;
  return loads;
}

}  // namespace mortise::upstream
