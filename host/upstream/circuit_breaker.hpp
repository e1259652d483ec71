#pragma once

#include <atomic>
#include <cstdint>

namespace mortise::upstream {

/// A limit on something that all workers count together. As in Envoy, workers that check at the
/// same moment can overshoot it a little.
class CircuitBreaker {
 public:
  /// One unit, for as long as it exists.
  class Permit {
   public:
    explicit Permit(const CircuitBreaker& breaker) : used_(breaker.used_) {
      used_.fetch_add(1, std::memory_order_relaxed);
    }
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit() { used_.fetch_sub(1, std::memory_order_relaxed); }

   private:
    std::atomic<uint32_t>& used_;
  };

  explicit CircuitBreaker(int64_t limit) : limit_(limit) {}

  uint32_t limit() const { return limit_; }
  bool is_open() const { return used_.load(std::memory_order_relaxed) >= limit_; }

 private:
  uint32_t limit_;
  mutable std::atomic<uint32_t> used_ = 0;
};

}  // namespace mortise::upstream
