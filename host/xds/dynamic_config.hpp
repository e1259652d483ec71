#pragma once

#include "config/runtime_layers.hpp"
#include "net/listener_manager.hpp"
#include "xds/client.hpp"

namespace mortise::xds {

/// A cluster, a listener or the server, and why it is not warm.
struct Warming {
  std::string_view kind;
  std::string name;
  std::vector<config::Awaited> awaits;
};

/// The subscriptions that the bootstrap asks for, and the order of start-up: runtime and clusters,
/// then listeners, and then traffic.
class DynamicConfig {
 public:
  /// Throws config::Error.
  DynamicConfig(const config::Node& bootstrap, upstream::ClusterManager& clusters,
                net::ListenerManager& listeners, config::RuntimeLayers& runtime);

  /// Starts the managers too. `on_ready` is called once, when traffic may begin. Throws
  /// config::Error.
  void start(std::function<void()> on_ready);

  std::vector<Warming> warming() const;

 private:
  struct RuntimeLayer {
    size_t index;
    std::string name;
    config::SourcePtr source;
  };

  void subscribe(const config::Source& source, config::Interest interest);
  void follow_runtime(const RuntimeLayer& layer);
  bool holds_start() const;
  void advance();
  void on_deadline();
  void log_warming();

  upstream::ClusterManager& clusters_;
  net::ListenerManager& listeners_;
  config::RuntimeLayers& runtime_;
  config::SourcePtr cluster_source_;  ///< Or null.
  config::SourcePtr
      listener_source_;  ///< Null if there is none, or once it has been subscribed to.
  std::vector<RuntimeLayer> runtime_layers_;
  std::vector<std::unique_ptr<config::Subscription>> subscriptions_;
  std::function<void()> on_ready_;
  bool overdue_ = false;
  io::Task advance_task_{io::Callback::to<&DynamicConfig::advance>(this)};
  io::Timer deadline_{io::Callback::to<&DynamicConfig::on_deadline>(this)};
  io::Timer log_timer_{io::Callback::to<&DynamicConfig::log_warming>(this)};
};

}  // namespace mortise::xds
