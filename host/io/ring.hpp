#pragma once

#include <liburing.h>

#include <array>
#include <chrono>
#include <optional>

#include "io/block.hpp"
#include "io/timer_wheel.hpp"

namespace mortise::io {

/// One thread's io_uring, with the blocks that the kernel receives into.
class Ring {
 public:
  static constexpr int kBufferGroup = 0;

  /// Throws std::system_error.
  Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// The next submission. It goes to the kernel with the next `submit_and_wait`, or sooner.
  io_uring_sqe* next_submission();

  /// Returns when this many completions are waiting, or after the timeout.
  void submit_and_wait(unsigned completions, std::optional<std::chrono::microseconds> timeout);

  /// Passes each completion that has arrived to `handle`.
  template <typename Handle>
  void for_each_completion(const Handle& handle) {
    for (unsigned left = io_uring_cq_ready(&ring_); left != 0; --left) {
      const io_uring_cqe& next = ring_.cq.cqes[*ring_.cq.khead & ring_.cq.ring_mask];
      const uint64_t tag = next.user_data;
      const int result = next.res;
      const uint32_t flags = next.flags;
      io_uring_cq_advance(&ring_, 1);
      handle(tag, result, flags);
    }
  }

  /// The block that a completion names.
  mt_block* block(uint16_t id) const { return blocks_[id]; }

  /// Gives the kernel the block again, or a new one if a buffer has kept it. So slow readers never
  /// starve the ring.
  void provide(uint16_t id);

 private:
  static constexpr unsigned kBlocks = 256;

  io_uring ring_{};
  io_uring_buf_ring* provided_ = nullptr;
  std::array<mt_block*, kBlocks> blocks_{};
};

}  // namespace mortise::io
