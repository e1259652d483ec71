#include <charconv>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "relay.h"

namespace {

template <typename Number>
Number parse_positive(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value == 0) {
    throw std::invalid_argument("not a positive number in range: " + std::string(text));
  }
  return value;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view io_backend = argc == 5 ? argv[1] : "";
  if (io_backend != "io_uring" && io_backend != "epoll") {
    std::cerr << "usage: relay io_uring|epoll LISTEN_PORT BACKEND_PORT READ_SIZE\n";
    return 2;
  }
  const relay::Options options{.listen_port = parse_positive<uint16_t>(argv[2]),
                               .backend_port = parse_positive<uint16_t>(argv[3]),
                               .read_size = parse_positive<uint32_t>(argv[4])};
  if (io_backend == "epoll") relay::run_on_epoll(options);
  relay::run_on_uring(options);
} catch (const std::exception& error) {
  std::cerr << "relay: " << error.what() << '\n';
  return 1;
}
