#pragma once

#include <chrono>
#include <cstdint>

namespace mortise::io {

/// Tells whether many different sockets are receiving at a high rate. It counts sockets rather than
/// messages, so that a few fast connections, which wait for each answer, never look like a crowd.
class CrowdMeter {
 public:
  /// A socket's memory of when it was last counted.
  using Mark = uint64_t;

  void count(Mark& socket) {
    if (socket != window_) ++sockets_;
    socket = window_;
  }

  bool is_crowded() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    const uint64_t window = now / kWindow;
    if (window != window_) {
      crowded_ = window == window_ + 1 && sockets_ >= kCrowd;
      window_ = window;
      sockets_ = 0;
    }
    return crowded_;
  }

 private:
  static constexpr std::chrono::milliseconds kWindow{2};
  static constexpr uint32_t kCrowd = 80;

  uint64_t window_ = 0;
  uint32_t sockets_ = 0;
  bool crowded_ = false;
};

}  // namespace mortise::io
