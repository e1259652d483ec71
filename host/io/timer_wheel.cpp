#include "io/timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace mortise::io {

// An entry's level is that of the highest digit in which its deadline differs from now, and its
// slot is that digit. So every occupied slot lies ahead, and lower levels come first.
void TimerWheel::file(Entry& entry) {
  const unsigned level = (std::bit_width((entry.deadline_ ^ now_) | 1) - 1) / kSlotBits;
  const unsigned slot = (entry.deadline_ >> (level * kSlotBits)) % kSlots;
  levels_[level].slots[slot].push_back(entry);
  levels_[level].occupied |= uint64_t{1} << slot;
}

std::optional<TimerWheel::Position> TimerWheel::next_occupied() const {
  for (unsigned level = 0; level < kLevels; ++level) {
    if (levels_[level].occupied == 0) continue;
    const unsigned slot = std::countr_zero(levels_[level].occupied);
    const unsigned shift = level * kSlotBits;
    const Millis level_start = now_ >> (shift + kSlotBits) << (shift + kSlotBits);
    return Position{level, slot, level_start + (Millis{slot} << shift)};
  }
  return std::nullopt;
}

std::optional<Millis> TimerWheel::next_wakeup() const {
  const auto next = next_occupied();
  return next ? std::optional(next->time) : std::nullopt;
}

void TimerWheel::advance(Millis now) {
  for (auto next = next_occupied(); next && next->time <= now; next = next_occupied()) {
    now_ = next->time;
    Level& level = levels_[next->level];
    level.occupied &= ~(uint64_t{1} << next->slot);
    while (Entry* entry = level.slots[next->slot].pop_front()) {
      if (entry->deadline_ <= now_) {
        entry->on_expiry_();
      } else {
        file(*entry);
      }
    }
  }
  now_ = std::max(now_, now);
}

}  // namespace mortise::io
