#include "io/ring.hpp"

#include <cstring>
#include <new>
#include <system_error>

namespace mortise::io {
namespace {

constexpr unsigned kSubmissions = 1024;
constexpr unsigned kCompletions = 8192;
constexpr std::align_val_t kPageAlignment{65536};  // Suits every page size.

}  // namespace

Ring::Ring() {
  io_uring_params parameters{};
  // The kernel then finishes receives in one batch when we ask, instead of interrupting for each.
  parameters.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                     IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
  parameters.cq_entries = kCompletions;
  if (const int result = io_uring_queue_init_params(kSubmissions, &ring_, &parameters)) {
    throw std::system_error(-result, std::generic_category(), "io_uring_setup");
  }

  constexpr size_t kBytes = kBlocks * sizeof(io_uring_buf);
  void* memory = std::memset(::operator new(kBytes, kPageAlignment), 0, kBytes);
  provided_ = static_cast<io_uring_buf_ring*>(memory);
  io_uring_buf_reg registration{.ring_addr = reinterpret_cast<uintptr_t>(memory),
                                .ring_entries = kBlocks,
                                .bgid = kBufferGroup};
  if (const int result = io_uring_register_buf_ring(&ring_, &registration, 0)) {
    io_uring_queue_exit(&ring_);
    ::operator delete(memory, kPageAlignment);
    throw std::system_error(-result, std::generic_category(), "io_uring_register");
  }
  for (unsigned id = 0; id < kBlocks; ++id) {
    blocks_[id] = allocate_block(kRecordBlock);
    provide(id);
  }
}

Ring::~Ring() {
  io_uring_unregister_buf_ring(&ring_, kBufferGroup);
  io_uring_queue_exit(&ring_);
  ::operator delete(provided_, kPageAlignment);
  for (mt_block* block : blocks_) release(block);
}

io_uring_sqe* Ring::next_submission() {
  io_uring_sqe* submission = io_uring_get_sqe(&ring_);
  while (submission == nullptr) {
    io_uring_submit(&ring_);
    submission = io_uring_get_sqe(&ring_);
  }
  return submission;
}

void Ring::submit_and_wait(unsigned completions, std::optional<std::chrono::microseconds> timeout) {
  const int64_t limit = timeout ? timeout->count() : 0;
  __kernel_timespec time{.tv_sec = limit / 1'000'000, .tv_nsec = limit % 1'000'000 * 1000};
  io_uring_cqe* first = nullptr;
  // A timeout or a signal just ends the wait.
  io_uring_submit_and_wait_timeout(&ring_, &first, completions, timeout ? &time : nullptr, nullptr);
}

void Ring::provide(uint16_t id) {
  mt_block*& block = blocks_[id];
  if (block->references > 1) {
    release(block);
    block = allocate_block(kRecordBlock);
  }
  // Not io_uring_buf_ring_add: some kernel headers misplace `bufs` when compiled as C++.
  io_uring_buf& entry = reinterpret_cast<io_uring_buf*>(provided_)[provided_->tail % kBlocks];
  entry.addr = reinterpret_cast<uintptr_t>(block->begin());
  entry.len = block->capacity;
  entry.bid = id;
  io_uring_buf_ring_advance(provided_, 1);
}

}  // namespace mortise::io
