#pragma once

#include "net/listener.hpp"

namespace mortise::net {

struct DrainSettings {
  io::Millis time = 600'000;
  bool gradual = true;
};

/// The listeners, on the main thread.
class ListenerManager {
 public:
  struct DrainRequest {
    bool graceful;  ///< Listening goes on for the drain time.
    bool inbound_only;
    bool keeps_listening;
  };

  ListenerManager(NetworkFilterFactory make_filter, DrainSettings drain, plugin::Registry& registry,
                  io::Workers& workers)
      : make_filter_(std::move(make_filter)),
        drain_(drain),
        registry_(registry),
        workers_(workers) {}

  /// Throws config::Error.
  void add(const config::Node& listener);
  /// Takes the addresses. Throws config::Error.
  void listen();
  void start();

  void drain(DrainRequest request);
  /// While the proxy fails its health check, connections are asked to go.
  void set_health_check_failed(bool failed);

  // For the overload manager.
  void set_paused(bool paused);
  void shed_memory(size_t at_least);

  const std::vector<std::unique_ptr<Listener>>& listeners() const { return listeners_; }

 private:
  void apply_drain();
  void stop_listening();

  NetworkFilterFactory make_filter_;
  DrainSettings drain_;
  plugin::Registry& registry_;
  io::Workers& workers_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::optional<DrainRequest> request_;
  bool health_check_failed_ = false;
  io::Timer stop_timer_{io::Callback::to<&ListenerManager::stop_listening>(this)};
};

}  // namespace mortise::net
