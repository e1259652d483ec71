#pragma once

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>

#include "io/buffer.hpp"

namespace mortise::io {

/// The front of a buffer, as the argument of one sendmsg.
class Gather {
 public:
  explicit Gather(const Buffer& buffer) {
    const size_t count = std::min(buffer.count, pieces_.size());
    for (size_t i = 0; i < count; ++i) {
      pieces_[i] = {const_cast<char*>(buffer.slices[i].data), buffer.slices[i].size};
    }
    message_.msg_iov = pieces_.data();
    message_.msg_iovlen = count;
  }
  Gather(const Gather&) = delete;
  Gather& operator=(const Gather&) = delete;

  const msghdr* message() const { return &message_; }

 private:
  msghdr message_{};
  std::array<iovec, 120> pieces_;
};

}  // namespace mortise::io
