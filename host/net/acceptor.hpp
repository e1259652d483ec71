#pragma once

#include "io/workers.hpp"
#include "net/arrival.hpp"

namespace mortise::net {

/// One for each worker. They close when the last holder lets go.
using ListenSockets = std::shared_ptr<const std::vector<io::Descriptor>>;

/// A listening address on one worker.
class Acceptor {
 public:
  Acceptor() = default;
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  /// Connections that have been accepted keep the config that they began with.
  void configure(std::shared_ptr<const ListenerConfig> config,
                 std::shared_ptr<const ListenerFilters> filters);
  void start(ListenSockets sockets);
  void stop();
  void set_paused(bool paused);

 private:
  int socket() const { return (*sockets_)[io::Workers::index()].get(); }
  void watch();
  void accept_some();
  void admit(io::Descriptor socket, const RawAddress& peer);

  std::shared_ptr<const ListenerConfig> config_;
  plugin::PinRef<ListenerFilters> filters_;
  ListenSockets sockets_;  ///< Null unless it has been started.
  Address address_;
  io::Watch watch_;
  io::Timer retry_timer_{io::Callback::to<&Acceptor::watch>(this)};
  io::List<Arrival> arrivals_;
  bool paused_ = false;
};

}  // namespace mortise::net
