#pragma once

#include <mortise/buffer.hpp>

namespace http1 {

/// Finds where the lines at the front of the input end, and leaves them there. It remembers how far
/// it has looked, so the work is linear however the bytes arrive.
class LineScanner {
 public:
  enum class Until { kLineEnd, kEmptyLine };
  enum class Result { kIncomplete, kFound, kBareLineFeed, kTooLong };

  /// Looks at no more than `limit` bytes. The input may only grow between calls.
  Result scan(mortise::Buffer input, Until until, size_t limit);

  /// What was found, counting every line end and the empty line.
  size_t size() const { return scanned_; }
  uint32_t lines() const { return lines_; }

 private:
  Result scan_bytes(std::string_view bytes, Until until);

  size_t scanned_ = 0;
  size_t line_start_ = 0;
  uint32_t lines_ = 0;
  char last_byte_ = 0;
};

}  // namespace http1
