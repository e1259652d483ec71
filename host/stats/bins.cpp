#include "stats/bins.hpp"

#include <algorithm>

namespace mortise::stats {
namespace {

void add_alone(std::atomic<uint64_t>& total, uint64_t amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

Bins::~Bins() {
  for (const auto& decade : decades_) delete decade.load();
}

void Bins::record(uint64_t value) {
  add_alone(sum_, value);
  size_t power = 0;
  for (; value >= 100; value /= 10) ++power;
  Decade* decade = decades_[power].load(std::memory_order_relaxed);
  if (decade == nullptr) {
    decade = new Decade{};
    decades_[power].store(decade, std::memory_order_release);
  }
  add_alone((*decade)[value], 1);
}

void Bins::add_to(Distribution& distribution) const {
  distribution.sum += sum_.load(std::memory_order_relaxed);
  uint64_t scale = 1;
  for (const auto& slot : decades_) {
    const Decade* decade = slot.load(std::memory_order_acquire);
    for (size_t digits = 0; decade != nullptr && digits < decade->size(); ++digits) {
      const uint64_t count = (*decade)[digits].load(std::memory_order_relaxed);
      if (count == 0) continue;
      const uint64_t value = digits * scale;
      auto bin = std::ranges::lower_bound(distribution.bins, value, {}, &mt_bin::value);
      if (bin == distribution.bins.end() || bin->value != value) {
        bin = distribution.bins.insert(bin, {value, 0});
      }
      bin->count += count;
    }
    scale *= 10;
  }
}

}  // namespace mortise::stats
