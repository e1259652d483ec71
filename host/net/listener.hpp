#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/slot.hpp"
#include "net/acceptor.hpp"
#include "net/sockets.hpp"
#include "plugin/registry.hpp"

namespace mortise::net {

/// An envoy.config.listener.v3.Listener, on the main thread. Its config must outlive it.
class Listener final : plugin::Consumer {
 public:
  /// Opens no socket. Throws config::Error.
  Listener(const config::Node& config, const NetworkFilterFactory& make_filter,
           plugin::Registry& registry, io::Workers& workers);

  const std::string& name() const { return name_; }

  /// As configured or, once listening, with the port that the kernel chose.
  const Address& address() const { return address_; }

  /// Takes the address. Connections then queue until `start`. Throws config::Error.
  void listen();
  void start();
  /// Closes the sockets. Connections that were accepted go on.
  void stop();
  bool is_stopped() const { return stopped_; }
  /// While it is paused, connections queue in the kernel.
  void set_paused(bool paused);

  const ListenerFacts& facts() const { return facts_; }
  bool is_inbound() const { return config_["traffic_direction"].string() == "INBOUND"; }
  bool drains_on_failed_health_check() const { return !config_["drain_type"]; }
  const std::vector<std::unique_ptr<NetworkFilter>>& filters() const { return filters_; }

 private:
  Commit prepare(plugin::Builder& builder) override;
  std::shared_ptr<const ListenerConfig> read_config(const NetworkFilterFactory& make_filter);
  FilterChain read_chain(const config::Node& chain, const NetworkFilterFactory& make_filter);

  config::Node config_;
  std::string name_;
  ListenAddress listen_address_;
  Address address_;
  ListenerFacts facts_;
  size_t worker_count_;
  bool stopped_ = false;
  std::vector<io::Descriptor> sockets_;
  std::vector<std::unique_ptr<NetworkFilter>> filters_;
  io::Slot<Acceptor> acceptors_;
};

}  // namespace mortise::net
