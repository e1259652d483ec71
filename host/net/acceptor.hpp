#pragma once

#include "net/arrival.hpp"

namespace mortise::net {

/// A listener on one worker.
class Acceptor {
 public:
  explicit Acceptor(std::shared_ptr<const ListenerConfig> config) : config_(std::move(config)) {}
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  void set_filters(std::shared_ptr<const ListenerFilters> filters);
  void start(io::Descriptor socket);
  void stop();
  void set_paused(bool paused);

 private:
  void watch();
  void accept_some();
  void admit(io::Descriptor socket, const RawAddress& peer);

  std::shared_ptr<const ListenerConfig> config_;
  plugin::PinRef<ListenerFilters> filters_;
  io::Descriptor socket_;
  Address address_;
  io::Watch watch_;
  io::Timer retry_timer_{io::Callback::to<&Acceptor::watch>(this)};
  io::List<Arrival> arrivals_;
  bool paused_ = false;
};

}  // namespace mortise::net
