#pragma once

#include <atomic>
#include <cstdint>

#include "io/random.hpp"

namespace mortise::net {

/// How strongly an overload action applies. The main thread sets it, and workers read it.
class Measure {
 public:
  /// From 0 to 1.
  void set(float strength) { strength_.store(strength, std::memory_order_relaxed); }

  /// Whether to act this time.
  bool applies() const {
    constexpr uint64_t kSteps = 1 << 16;
    const float strength = strength_.load(std::memory_order_relaxed);
    return strength > 0 && static_cast<float>(io::random_below(kSteps)) < strength * kSteps;
  }

 private:
  std::atomic<float> strength_ = 0;
};

/// What the overload manager asks of the workers.
struct Pressure {
  Measure refuse_requests;
  Measure refuse_connections;
  Measure disable_keepalive;
  std::atomic<uint64_t> connection_limit = UINT64_MAX;
  alignas(64) std::atomic<uint64_t> connections = 0;  ///< From clients, and open now.
};

inline Pressure pressure;

}  // namespace mortise::net
