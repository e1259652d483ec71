// How a filter asks a Redis Cluster for a node: through the hash that it gives the balancer.
#pragma once

#include <cstdint>
#include <string_view>

namespace mortise::redis {

inline constexpr const char* kClusterType = "envoy.clusters.redis";
inline constexpr uint32_t kSlotCount = 16384;

/// The first five are Envoy's read policies, by their numbers. The last two give the primary, and
/// count towards a refresh of the slots.
enum class Want : uint8_t {
  primary,
  prefer_primary,
  replica,
  prefer_replica,
  any,
  report_redirection,
  report_failure
};

struct SlotQuery {
  static SlotQuery from_hash(uint64_t hash) {
    return {static_cast<uint16_t>(hash % kSlotCount), static_cast<Want>(hash / kSlotCount % 8)};
  }
  uint64_t hash() const { return static_cast<uint64_t>(want) * kSlotCount + slot; }

  uint16_t slot;
  Want want;
};

}  // namespace mortise::redis
