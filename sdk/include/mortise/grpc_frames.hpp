// How gRPC marks off its messages in a body.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mortise::grpc {

/// A flag for compression, and a length.
inline constexpr size_t kFrameHeadSize = 5;
using FrameHead = std::array<char, kFrameHeadSize>;

/// What goes before an uncompressed message of this size.
constexpr FrameHead frame_head(size_t size) {
  FrameHead head{};
  for (size_t i = 1; i < kFrameHeadSize; ++i)
    head[i] = static_cast<char>(size >> (8 * (kFrameHeadSize - 1 - i)));
  return head;
}

/// `frame` must have at least a whole head.
constexpr size_t message_size(std::string_view frame) {
  size_t size = 0;
  for (const char byte : frame.substr(1, kFrameHeadSize - 1))
    size = size << 8 | static_cast<uint8_t>(byte);
  return size;
}

}  // namespace mortise::grpc
