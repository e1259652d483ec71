#pragma once

#include "io/arena.hpp"
#include "net/listener_config.hpp"
#include "plugin/pin.hpp"

namespace mortise::net {

/// An accepted connection on its way to a network filter: through the listener filters, the choice
/// of chain and the TLS handshake. It owns itself, and is deleted once that is over.
class Arrival final : Connection::Handler, public io::Linked<Arrival> {
 public:
  Arrival(io::Descriptor socket, io::LocalRef<ConnectionInfo> info,
          std::shared_ptr<const ListenerConfig> config, plugin::PinRef<ListenerFilters> filters);

  /// May delete this object.
  void start(std::unique_ptr<Connection::Attachment> admission);

 private:
  void on_open() override;
  void on_input() override;
  void on_closed() override { delete this; }

  void inspect();
  void take_findings();
  void choose_chain();
  void hand_over();
  void on_timeout();

  std::shared_ptr<const ListenerConfig> config_;
  io::LocalRef<ConnectionInfo> info_;
  std::unique_ptr<Connection> connection_;
  plugin::PinRef<ListenerFilters> filters_;  ///< Null once they are done.
  size_t next_filter_ = 0;
  io::ArenaPtr arena_;
  mt_connection_facts facts_{.size = sizeof(mt_connection_facts)};
  const FilterChain* chain_ = nullptr;
  io::Timer timer_{io::Callback::to<&Arrival::on_timeout>(this)};
};

}  // namespace mortise::net
