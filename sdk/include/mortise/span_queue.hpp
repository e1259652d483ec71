// The way from workers that end spans to the one thread that sends them.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace mortise {

/// A bounded queue of encoded spans. It takes no lock, and its slots keep their memory, so once
/// each has been used it does not allocate.
class SpanQueue {
 public:
  explicit SpanQueue(size_t capacity) : slots_(capacity) {}

  /// [any] Has `encode(std::string&)` fill the next slot. Returns false if there is none.
  template <typename Encode>
  bool push(const Encode& encode) noexcept {
    uint64_t position = pushed_.load();
    do {
      if (position >= popped_.load() + slots_.size()) return false;
    } while (!pushed_.compare_exchange_weak(position, position + 1));
    Slot& slot = slots_[position % slots_.size()];
    encode(slot.bytes);
    slot.filled = true;
    return true;
  }

  /// Appends the oldest span to `batch`. Returns false if there is none, or it is being written.
  /// Only one thread may call it.
  bool pop(std::string& batch) {
    Slot& slot = slots_[popped_.load() % slots_.size()];
    if (!slot.filled) return false;
    batch += slot.bytes;
    slot.bytes.clear();
    if (slot.bytes.capacity() > kLargestKept) slot.bytes.shrink_to_fit();
    slot.filled = false;
    ++popped_;
    return true;
  }

  size_t capacity() const { return slots_.size(); }
  size_t size() const {
    const uint64_t popped = popped_.load();
    return pushed_.load() - popped;
  }

 private:
  static constexpr size_t kLargestKept = 4096;

  struct Slot {
    std::atomic<bool> filled = false;
    std::string bytes;
  };

  std::vector<Slot> slots_;
  std::atomic<uint64_t> pushed_ = 0;
  std::atomic<uint64_t> popped_ = 0;
};

}  // namespace mortise
