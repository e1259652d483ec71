#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <set>

#include <mortise/plugin.hpp>
#include <mortise/redis_slots.hpp>

namespace redis_cluster {

struct Shard {
  auto operator<=>(const Shard&) const = default;

  std::vector<std::string> nodes;  ///< The primary's address, and then its replicas'.
};

/// Which shard serves each slot. The main thread writes it, and workers read it without a lock.
class SlotMap {
 public:
  /// The map of the cluster with this key, which its edits and this plugin's reloads share.
  static std::shared_ptr<SlotMap> of(const std::string& key);
  static mortise::State save_all();
  static void load_all(const std::optional<mortise::State>& previous);

  /// Takes the reply to CLUSTER SLOTS from the node at `source`, and returns whether it changed
  /// anything. Throws std::runtime_error, and changes nothing, if the reply is of no use.
  bool update(std::string_view reply, std::string_view source);

  /// Empty until the first update.
  const std::set<std::string>& nodes() const { return nodes_; }

  /// [any] Null if none serves it.
  const Shard* shard(uint16_t slot) const { return slots_[slot].load(std::memory_order_acquire); }

 private:
  std::set<Shard> shards_;  ///< All there have been, since a worker may still be reading one.
  std::array<std::atomic<const Shard*>, mortise::redis::kSlotCount> slots_{};
  std::set<std::string> nodes_;
  std::string reply_;
  std::string source_;
};

}  // namespace redis_cluster
