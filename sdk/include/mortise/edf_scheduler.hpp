// Weighted turn-taking, for load balancers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mortise {

/// Earliest deadline first: an item of weight w is due w times a round, at even intervals.
///
/// Deadlines are exact fractions, so they never drift: any run of picks as long as the sum of the
/// weights holds each item exactly its weight's number of times.
class EdfScheduler {
 public:
  /// `weights` is not empty, and each is at least 1. `seed` chooses where in the round to begin.
  EdfScheduler(std::span<const uint32_t> weights, uint64_t seed) {
    const uint64_t phase = seed >> 32;  // In 2^-32 of a round.
    first_ = (seed & UINT32_MAX) % weights.size();
    heap_.reserve(weights.size());
    for (size_t rank = 0; rank < weights.size(); ++rank) {
      const uint32_t weight = weights[(first_ + rank) % weights.size()];
      const auto turn = static_cast<uint32_t>((phase * weight >> 32) + 1);
      heap_.push_back({.round = 0, .turn = turn, .weight = weight, .rank = rank});
    }
    std::make_heap(heap_.begin(), heap_.end(), DueLater());
  }

  /// The index of the next item. It takes O(log n), and does not allocate.
  size_t pick() {
    std::pop_heap(heap_.begin(), heap_.end(), DueLater());
    Entry& due = heap_.back();
    const size_t index = (first_ + due.rank) % heap_.size();
    if (due.turn == due.weight) {
      ++due.round;
      due.turn = 0;
    }
    ++due.turn;
    std::push_heap(heap_.begin(), heap_.end(), DueLater());
    return index;
  }

 private:
  /// Due at round + turn / weight, where 1 <= turn <= weight.
  struct Entry {
    uint64_t round;
    uint32_t turn;
    uint32_t weight;
    size_t rank;  ///< Its distance after `first_`, which breaks ties.
  };

  struct DueLater {
    bool operator()(const Entry& a, const Entry& b) const {
      if (a.round != b.round) return a.round > b.round;
      const uint64_t a_due = uint64_t{a.turn} * b.weight;
      const uint64_t b_due = uint64_t{b.turn} * a.weight;
      return a_due != b_due ? a_due > b_due : a.rank > b.rank;
    }
  };

  std::vector<Entry> heap_;
  size_t first_;
};

}  // namespace mortise
