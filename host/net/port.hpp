#pragma once

#include "io/slot.hpp"
#include "net/acceptor.hpp"
#include "net/sockets.hpp"

namespace mortise::net {

/// An address that is listened on, as the main thread sees it. It passes from one version of a
/// listener to the next, so its sockets stay open.
class Port {
 public:
  explicit Port(io::Workers& workers) : count_(workers.count()), acceptors_(workers) {}

  /// Takes the address, unless it has it. Connections then queue until `accept`. Returns it with
  /// the port that the kernel chose. Throws config::Error.
  Address open(const ListenAddress& address);
  void configure(const std::shared_ptr<const ListenerConfig>& config,
                 const std::shared_ptr<const ListenerFilters>& filters);
  void accept();
  /// Lets connections queue again.
  void stop_accepting();
  void close();
  bool is_open() const { return sockets_ != nullptr; }
  /// For the overload manager. While it is paused, connections queue in the kernel.
  void set_paused(bool paused);

 private:
  size_t count_;
  ListenSockets sockets_;
  /// After `close`, the workers may still hold the address for a moment.
  std::weak_ptr<const std::vector<io::Descriptor>> closing_;
  io::Slot<Acceptor> acceptors_;
};

}  // namespace mortise::net
