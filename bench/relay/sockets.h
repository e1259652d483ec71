// Loopback sockets, set up alike for both relays.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <utility>

namespace relay {

// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

// Returns a system call's result, or throws errno if it is negative.
int check(int result, const char* call);

// Sockets accepted from this one inherit TCP_NODELAY.
Fd listen_on(uint16_t port);

// Blocks, which on loopback takes no longer than the call itself.
Fd connect_to(uint16_t port);

}  // namespace relay
