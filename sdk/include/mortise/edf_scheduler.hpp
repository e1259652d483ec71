// Choosing by weight: at random, and in turns.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "host.hpp"

namespace mortise {

/// A random number from 0 up to but not including 1.
inline double random_fraction() {
  return static_cast<double>(services.environment->random() >> 11) * 0x1p-53;
}

/// A random index, with odds in proportion to `weights`, which is not empty. It takes O(n).
inline size_t weighted_random(std::span<const double> weights) {
  double left = random_fraction() * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t index = 0;
  for (; index + 1 < weights.size() && left >= weights[index]; ++index) left -= weights[index];
  return index;
}

/// Earliest deadline first: an item is due at even intervals, as often as its weight says.
class EdfScheduler {
 public:
  explicit EdfScheduler(size_t count) : heap_(count) {}

  /// Begins a schedule with one positive weight for each item. It takes O(n).
  ///
  /// It begins at a random turn: one item, drawn by weight, is due now, and each of the others is
  /// part of the way through its interval. So every pick has the right odds, and shares hold even
  /// if no schedule lasts for more than a few picks.
  void restart(std::span<const double> weights) {
    heaviest_ = std::ranges::max(weights);
    for (size_t i = 0; i < heap_.size(); ++i) {
      heap_[i] = {random_fraction() * heaviest_ / weights[i], i};
    }
    heap_[weighted_random(weights)].deadline = 0;
    std::ranges::make_heap(heap_, std::greater(), &Turn::deadline);
  }

  /// The item that is due. `weight_of(index)` sets its next turn. It takes O(log n).
  template <typename Function>
  size_t pick(Function weight_of) {
    if (heap_.front().deadline > kLatest) rewind();
    std::ranges::pop_heap(heap_, std::greater(), &Turn::deadline);
    const size_t index = heap_.back().index;
    heap_.back().deadline += heaviest_ / weight_of(index);
    std::ranges::push_heap(heap_, std::greater(), &Turn::deadline);
    return index;
  }

 private:
  struct Turn {
    double deadline;  ///< In intervals of the heaviest item.
    size_t index;
  };

  /// Much past this, adding an interval to a deadline would lose precision.
  static constexpr double kLatest = 1e8;

  void rewind() {
    const double now = heap_.front().deadline;
    for (Turn& turn : heap_) turn.deadline -= now;
  }

  std::vector<Turn> heap_;
  double heaviest_ = 1;
};

}  // namespace mortise
