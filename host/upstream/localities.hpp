// Sharing one priority's traffic among localities.
#pragma once

#include "upstream/selector.hpp"

namespace mortise::upstream {

/// Members that together get a share of the traffic.
struct Portion {
  std::vector<uint32_t> members;
  double share;
  std::optional<ClusterStat> counted_in;
};

/// Divides those of `members` that have this standing, by locality weights or by zones if the
/// config asks for either. No portion is empty. Their shares add up to 1, or to less for a balancer
/// that hashes.
std::vector<Portion> share_out(const SelectorSource& source, std::span<const uint32_t> members,
                               Standing standing);

/// The same for a priority in panic, where all of `members` are used.
std::vector<Portion> share_out_in_panic(const SelectorSource& source,
                                        std::span<const uint32_t> members);

}  // namespace mortise::upstream
