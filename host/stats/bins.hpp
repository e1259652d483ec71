#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "stats/stats.hpp"

namespace mortise::stats {

/// One thread's part of a histogram. Values are kept to two significant digits, and a power of ten
/// takes memory only once it is used. One thread records, and any may read.
class Bins {
 public:
  Bins() = default;
  Bins(const Bins&) = delete;
  Bins& operator=(const Bins&) = delete;
  ~Bins();

  void record(uint64_t value);
  void add_to(Distribution& distribution) const;

 private:
  using Decade = std::array<std::atomic<uint64_t>, 100>;

  std::atomic<uint64_t> sum_ = 0;
  std::array<std::atomic<Decade*>, 19> decades_{};
};

}  // namespace mortise::stats
