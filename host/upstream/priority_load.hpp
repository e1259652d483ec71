// How traffic spills from one priority to the next, by Envoy's rules.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace mortise::upstream {

struct PriorityCensus {
  size_t count = 0;  ///< Without those that are excluded from these sums.
  size_t healthy_count = 0;
  size_t degraded_count = 0;
  /// The percentage of all traffic that its healthy and its degraded endpoints could take.
  uint32_t healthy_capacity = 0;
  uint32_t degraded_capacity = 0;
};

struct PriorityLoad {
  /// Percentages of the traffic.
  uint32_t healthy = 0;
  uint32_t degraded = 0;
  bool panic = false;  ///< Too few are available, so health is ignored.
};

/// The loads add up to 100, unless there are no priorities. `panic_threshold` is a percentage.
std::vector<PriorityLoad> distribute(std::span<const PriorityCensus> priorities,
                                     double panic_threshold);

}  // namespace mortise::upstream
