#pragma once

#include <atomic>
#include <optional>

#include "config/node.hpp"

namespace mortise::upstream {

/// Something that all workers count together.
class Tally {
 public:
  /// One unit, for as long as it exists.
  class Unit {
   public:
    explicit Unit(Tally& tally) : count_(tally.count_) {
      count_.fetch_add(1, std::memory_order_relaxed);
    }
    Unit(const Unit&) = delete;
    Unit& operator=(const Unit&) = delete;
    ~Unit() { count_.fetch_sub(1, std::memory_order_relaxed); }

   private:
    std::atomic_ref<uint32_t> count_;
  };

  uint32_t count() const { return std::atomic_ref(count_).load(std::memory_order_relaxed); }
  /// For plugins, which load it atomically.
  const uint32_t* address() const { return &count_; }

 private:
  mutable uint32_t count_ = 0;
};

/// What a cluster is using at one routing priority. It outlasts edits of the cluster.
struct Usage {
  Tally connections;
  Tally pending_requests;
  Tally requests;
  Tally retries;
};

/// A cluster's circuit breakers at one routing priority. As in Envoy, workers that check at the
/// same moment can overshoot them a little.
struct Limits {
  Limits() = default;
  /// From a CircuitBreakers. `priority` is an envoy.config.core.v3.RoutingPriority.
  Limits(const config::Node& breakers, int priority);

  /// As in Envoy, a request whose answer is being judged still counts as under way.
  uint32_t retries_allowed(const Usage& usage, uint32_t just_answered) const;

  uint32_t connections = 1024;
  uint32_t connections_per_endpoint = UINT32_MAX;
  uint32_t pending_requests = 1024;
  uint32_t requests = 1024;
  uint32_t retries = 3;     ///< With a budget, the number that is always allowed.
  double retry_budget = 0;  ///< As a share of the requests under way.
};

}  // namespace mortise::upstream
