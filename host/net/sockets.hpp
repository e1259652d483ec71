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

/// Where an accepted connection was going, if the kernel redirected it to `local`.
std::optional<Address> original_destination(int socket, const Address& local);

/// An envoy.config.core.v3.TcpKeepalive. A value of 0 leaves the system's.
struct Keepalive {
  explicit Keepalive(const config::Node& keepalive);
  void apply(int socket) const;

  int probes;
  int idle_seconds;
  int interval_seconds;
};

/// Whether a connection to this address would reach one of this process's own sockets.
bool is_own_address(const Address& address);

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
