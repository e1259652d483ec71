// Exponential back-off with full jitter.
#pragma once

#include <algorithm>
#include <chrono>

#include "config.hpp"

namespace mortise {

class BackOff {
 public:
  /// Reads `base_interval`, and `max_interval`, which is ten times as long by default.
  BackOff(Config config, std::chrono::milliseconds default_base)
      : base_(config["base_interval"].duration(default_base)),
        longest_(config["max_interval"].duration(base_ * 10)) {
    if (longest_ < base_) config.reject("max_interval must not be shorter than base_interval");
  }
  explicit BackOff(std::chrono::milliseconds base) : base_(base), longest_(base * 10) {}

  /// A random wait, below a bound that has doubled with each of the `earlier` ones.
  std::chrono::milliseconds wait(uint32_t earlier) const {
    std::chrono::milliseconds bound = base_;
    for (; earlier != 0 && bound < longest_; --earlier) bound = std::min(bound * 2, longest_);
    if (bound.count() == 0) return bound;
    return std::chrono::milliseconds(services.environment->random() % bound.count());
  }

 private:
  std::chrono::milliseconds base_;
  std::chrono::milliseconds longest_;
};

}  // namespace mortise
