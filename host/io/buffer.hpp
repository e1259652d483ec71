#pragma once

#include <array>
#include <span>
#include <string_view>

#include "io/block.hpp"

namespace mortise::io {

/// A queue of bytes, held as slices of counted blocks. An empty buffer holds no memory.
///
/// A slice that is small for its block is copied rather than linked, so the memory that a buffer
/// pins stays within a constant factor of its size, and limits can be stated in bytes.
class Buffer : public mt_buffer {
 public:
  Buffer() : mt_buffer{} { slices = storage_ = inline_.data(); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { clear(); }

  /// Every mt_buffer that the ABI passes around is a Buffer.
  static Buffer& from(mt_buffer* buffer) { return *static_cast<Buffer*>(buffer); }

  bool empty() const { return size == 0; }
  std::span<const mt_slice> pieces() const { return {slices, count}; }

  void append(std::string_view bytes);

  /// Room for `bytes` contiguous bytes at the end; `commit` must follow.
  char* reserve(size_t bytes);
  void commit(size_t bytes);

  /// Appends bytes that their owner keeps.
  void share(mt_slice slice);
  void share(const Buffer& other);

  /// Moves bytes from the front of `from` to the end of this buffer.
  void take(Buffer& from, size_t bytes = SIZE_MAX);

  /// Copies bytes from the front, and returns how many.
  size_t copy_out(std::span<char> destination) const;

  void drain(size_t bytes);
  void clear() {
    if (count != 0) drain(size);
  }

  /// The first `bytes` bytes, made contiguous.
  std::string_view linearize(size_t bytes = SIZE_MAX);

 private:
  mt_slice& front() { return storage_[slices - storage_]; }
  mt_slice& back() { return storage_[slices - storage_ + count - 1]; }
  size_t room_at_end() const;
  bool better_copied(const mt_slice& slice) const;
  void link(mt_slice slice);
  void make_room_for_slice();
  void unlink_front();
  void release_storage();

  mt_slice* storage_;
  size_t capacity_ = 2;
  mt_block* spill_ = nullptr;  ///< Holds `storage_` once `inline_` is too small.
  std::array<mt_slice, 2> inline_;
};

extern const mt_buffer_service kBufferService;

}  // namespace mortise::io
