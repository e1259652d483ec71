// Opening sockets.
#pragma once

#include <optional>
#include <vector>

#include "config/node.hpp"
#include "io/descriptor.hpp"
#include "net/address.hpp"

namespace mortise::net {

/// A non-blocking stream socket of the address's family, without Nagle's delay. It is empty, with
/// errno set, if none can be had.
io::Descriptor open_socket(const Address& address);

/// Where and how to listen: an envoy.config.core.v3.Address with its options.
class ListenAddress {
 public:
  explicit ListenAddress(const config::Node& address);

  const Address& address() const { return address_; }

  /// Descriptors among which the kernel shares the connections. Throws config::Error, also when
  /// another process that shares its ports holds the address.
  std::vector<io::Descriptor> listen(size_t count) const;

 private:
  io::Descriptor bind_socket(const Address& address, bool share_port) const;
  io::Descriptor claim() const;

  config::Node place_;
  Address address_;
  bool ipv4_compat_;
  unsigned pipe_mode_;
};

}  // namespace mortise::net
