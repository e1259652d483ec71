#pragma once

#include <nghttp2/nghttp2.h>

#include <array>
#include <cstddef>

namespace http2 {

/// The allocator of one nghttp2 session. nghttp2 makes and frees several small objects for each
/// message; this keeps them for the next one. It must outlive the session.
class Recycler {
 public:
  Recycler() = default;
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;
  ~Recycler();

  nghttp2_mem functions();

 private:
  /// Stands before each allocation.
  struct alignas(std::max_align_t) Block {
    size_t capacity;
    Block* next_spare;
  };

  static constexpr size_t kSizeStep = 64;
  static constexpr size_t kLargestKept = 1024;

  void* allocate(size_t size);
  void* reallocate(void* memory, size_t size);
  void release(void* memory);

  std::array<Block*, kLargestKept / kSizeStep + 1> spares_{};  ///< By capacity, in steps.
  size_t spare_bytes_ = 0;
};

}  // namespace http2
