// A TCP relay that copies bytes and parses nothing: the floor that the kernel sets for any proxy.
// It serves loopback only, and ends both connections of a pair when either one ends.
#pragma once

#include <cstddef>
#include <cstdint>

namespace relay {

struct Options {
  uint16_t listen_port = 0;
  uint16_t backend_port = 0;
  size_t read_size = 0;  // The most bytes that one receive takes.
};

// Each relays until the process is killed, and throws std::system_error if it cannot.
[[noreturn]] void run_on_epoll(const Options& options);
[[noreturn]] void run_on_uring(const Options& options);

}  // namespace relay
