#pragma once

#include <bitset>

#include "upstream/balancing.hpp"
#include "upstream/priority_load.hpp"
#include "upstream/roster.hpp"

namespace mortise::upstream {

/// How fit a member is to take traffic.
enum class Standing : uint8_t { healthy, degraded, unhealthy, excluded };

/// Candidates for the balancer, with its table for them.
class Group {
 public:
  /// `shares` need not add up to 1. `number` tells the group apart within its snapshot.
  Group(const Roster& roster, std::vector<uint32_t> members, std::span<const double> shares,
        const Balancing& balancing, uint32_t number);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  void* create_cursor() const;

  const std::vector<uint32_t> members;  ///< Indexes into the roster.
  const uint32_t number;

 private:
  mt_group view() const { return {pointers_.data(), pointers_.size()}; }

  const Balancing& balancing_;
  std::vector<mt_candidate> candidates_;
  std::vector<const mt_candidate*> pointers_;
  void* table_;
};

/// What selectors are made from. It collects their groups.
struct SelectorSource {
  const Roster& roster;
  std::span<const Standing> standings;
  const Balancing& balancing;
  const LocalZones* local_zones;  ///< Null if zones are not to be followed.
  std::vector<std::unique_ptr<Group>>& groups;
};

/// Applies priorities, health, panic and localities to a cluster or a subset, once for all
/// balancers, so that each pick is left with a group.
class Selector {
 public:
  using Priorities = std::bitset<129>;

  struct Choice {
    const Group* group = nullptr;  ///< Null if there is no endpoint to use.
    std::optional<ClusterStat> counted_in;
    uint64_t below = UINT64_MAX;  ///< Its stretch of the range of `spread` ends here.
  };

  Selector(const SelectorSource& source, std::span<const uint32_t> members);

  /// `roll` chooses the priority, and `spread` the locality.
  Choice choose(uint64_t roll, uint64_t spread) const { return choose(loads_, roll, spread); }
  /// The same without some priorities, unless that would leave nothing healthy.
  Choice choose(uint64_t roll, uint64_t spread, const Priorities& avoided) const;

  mt_capacity capacity() const;
  bool in_panic(size_t priority) const {
    return priority < loads_.size() && loads_[priority].panic;
  }

 private:
  using Choices = std::vector<Choice>;

  struct Tier {
    Choices healthy;
    Choices degraded;
  };

  Choice choose(std::span<const PriorityLoad> loads, uint64_t roll, uint64_t spread) const;

  std::vector<PriorityCensus> census_;
  std::vector<PriorityLoad> loads_;
  std::vector<Tier> tiers_;
};

}  // namespace mortise::upstream
