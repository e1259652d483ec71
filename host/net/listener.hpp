#pragma once

#include "net/port.hpp"
#include "net/tls_source.hpp"
#include "plugin/registry.hpp"

namespace mortise::net {

/// One version of an envoy.config.listener.v3.Listener, on the main thread.
class Listener final : plugin::Consumer {
 public:
  /// Opens no socket. `earlier` is the live version, or null. `on_change` hears that `is_warm` may
  /// have changed. Throws config::Error.
  Listener(config::ResourcePtr resource, const NetworkFilterFactory& make_filter,
           plugin::Registry& registry, const Listener* earlier, std::function<void()> on_change);

  const config::ResourcePtr& resource() const { return resource_; }
  const std::string& name() const { return resource_->name; }
  /// As configured or, once listening, with the port that the kernel chose.
  const Address& address() const { return address_; }
  /// Equal for listeners that want the same sockets.
  const std::string& port_key() const { return port_key_; }

  /// Takes the address, and asks for routes and secrets. Throws config::Error.
  void start(std::shared_ptr<Port> port);
  bool is_warm() const;
  std::vector<config::Awaited> awaited() const;

  /// Has the port's new connections served by this version. The filters of `earlier`, which may be
  /// null, go if these take over their connections, and are otherwise left to drain.
  void activate(Listener* earlier);
  /// It will have no new connections.
  void retire() { active_ = false; }
  bool holds_port() const { return active_; }

  /// It must have been started.
  Port& port() const { return *port_; }
  const ListenerFacts& facts() const { return facts_; }
  bool is_inbound() const { return config_["traffic_direction"].string() == "INBOUND"; }
  bool drains_on_failed_health_check() const { return !config_["drain_type"]; }
  std::vector<NetworkFilter*> filters() const;

 private:
  struct Chain {
    /// Which peers get this far: the address, the listener filters, the match and TLS.
    std::string admission;
    std::unique_ptr<TlsSource> tls;
    io::Millis handshake_timeout;
    std::unique_ptr<NetworkFilter> filter;  ///< Null once a later version has taken over.
  };

  Commit prepare(plugin::Builder& builder) override;
  void read_chain(const config::Node& chain, const std::string& match,
                  const NetworkFilterFactory& make_filter, const Listener* earlier);
  void on_secrets();
  void publish();

  config::ResourcePtr resource_;
  config::Node config_;
  std::function<void()> on_change_;
  ListenAddress listen_address_;
  Address address_;
  std::string port_key_;
  ListenerFacts facts_;
  ListenerConfig settings_;    ///< Without its chains.
  std::vector<Chain> chains_;  ///< One for each match, and then any default.
  std::map<std::string_view, size_t> by_admission_;
  std::shared_ptr<const ListenerFilters> listener_filters_;
  std::shared_ptr<Port> port_;
  bool active_ = false;
  io::Task publish_task_{io::Callback::to<&Listener::publish>(this)};
};

}  // namespace mortise::net
