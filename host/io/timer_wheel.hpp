#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "io/callback.hpp"
#include "io/intrusive_list.hpp"

namespace mortise::io {

/// Milliseconds on the monotonic clock, or a number of them.
using Millis = uint64_t;

/// A hierarchical timing wheel: starting and stopping take constant time, and postponing is a
/// store.
class TimerWheel {
 public:
  class Entry : public Linked<Entry> {
   public:
    explicit Entry(Callback on_expiry) : on_expiry_(on_expiry) {}

   private:
    friend TimerWheel;
    Callback on_expiry_;
    Millis deadline_ = 0;
  };

  explicit TimerWheel(Millis now) : now_(now) {}

  /// The entry expires in the first `advance` that reaches the deadline and moves time forward.
  /// Unlinking it cancels that.
  void schedule(Entry& entry, Millis deadline) {
    // A postponed entry stays where it is, and is filed again when that slot comes up.
    const bool postponed = entry.linked() && deadline >= entry.deadline_;
    entry.deadline_ = deadline > now_ ? deadline : now_ + 1;
    if (!postponed) file(entry);
  }

  /// When `advance` should next be called. It may be early.
  std::optional<Millis> next_wakeup() const;

  /// Calls the entries that have expired by `now`, earliest first.
  void advance(Millis now);

 private:
  static constexpr unsigned kSlotBits = 6;
  static constexpr unsigned kSlots = 1U << kSlotBits;
  static constexpr unsigned kLevels = 10;  // 60 bits: more than any deadline.

  struct Level {
    uint64_t occupied = 0;  ///< A bit for each slot that may have entries.
    std::array<List<Entry>, kSlots> slots;
  };
  struct Position {
    unsigned level;
    unsigned slot;
    Millis time;
  };

  void file(Entry& entry);
  std::optional<Position> next_occupied() const;

  Millis now_;
  std::array<Level, kLevels> levels_;
};

}  // namespace mortise::io
