#pragma once

#include <cstddef>
#include <cstdint>

#include <mortise/abi/buffer.h>

/// A counted run of bytes that belongs to one thread. The bytes follow the struct.
struct alignas(MT_ARENA_ALIGNMENT) mt_block {
  uint32_t references;
  uint32_t size_class;
  size_t capacity;
  mt_block* next;  ///< In a free list, or in an arena.

  char* begin() { return reinterpret_cast<char*>(this + 1); }
  char* end() { return begin() + capacity; }
};

namespace mortise::io {

/// Holds a TLS record or an HTTP/2 frame.
constexpr size_t kRecordBlock = size_t{20} * 1024;
/// The largest block that a buffer takes for bytes that are appended to it.
constexpr size_t kLargeBlock = size_t{64} * 1024;
/// The largest block that is recycled, and the size of a read from a socket that has much to give.
constexpr size_t kBulkBlock = size_t{256} * 1024;

/// A block of at least this capacity, with one reference.
mt_block* allocate_block(size_t capacity);

void recycle_block(mt_block* block);

inline void release(mt_block* block) {
  if (--block->references == 0) recycle_block(block);
}

/// Frees the blocks that this thread keeps for reuse.
void free_spare_blocks();

}  // namespace mortise::io
