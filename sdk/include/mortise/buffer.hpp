// Body bytes. See abi/buffer.h.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "host.hpp"

namespace mortise {

/// A handle on one of the host's buffers: copying it does not copy the bytes.
class Buffer {
 public:
  Buffer(mt_buffer* buffer) : buffer_(buffer) {}

  mt_buffer* raw() const { return buffer_; }
  size_t size() const { return buffer_->size; }
  bool empty() const { return buffer_->size == 0; }
  std::span<const mt_slice> slices() const { return {buffer_->slices, buffer_->count}; }

  /// A copy of the bytes.
  std::string text() const {
    std::string text;
    text.reserve(size());
    for (const mt_slice& slice : slices()) text.append(slice.data, slice.size);
    return text;
  }

  void append(std::string_view bytes) const { services.buffer->append(buffer_, str(bytes)); }

  /// Moves bytes from the front of `from` to the end of this buffer.
  void take(Buffer from, size_t size = SIZE_MAX) const {
    services.buffer->move(buffer_, from.buffer_, size);
  }

  /// Drops bytes from the front.
  void drain(size_t size = SIZE_MAX) const { services.buffer->drain(buffer_, size); }

  /// `bytes` must not point into this buffer.
  void replace(std::string_view bytes) const {
    drain();
    append(bytes);
  }

 private:
  mt_buffer* buffer_;
};

}  // namespace mortise
