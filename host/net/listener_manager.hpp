#pragma once

#include <list>

#include "net/listener.hpp"

namespace mortise::net {

struct DrainSettings {
  io::Millis time = 600'000;
  bool gradual = true;
};

/// The listeners, on the main thread. A listener, or a new version of one, serves once it is warm.
class ListenerManager {
 public:
  struct DrainRequest {
    bool graceful;  ///< Listening goes on for the drain time.
    bool inbound_only;
    bool keeps_listening;
  };

  /// One listener's versions. It has at least one.
  struct Entry {
    const Listener& latest() const { return warming ? *warming : *active; }

    std::unique_ptr<Listener> active;
    std::unique_ptr<Listener> warming;
    bool is_static = false;
  };

  /// A version that has been replaced or removed, while its connections finish.
  struct Draining {
    void end();

    ListenerManager* manager = nullptr;
    std::unique_ptr<Listener> listener;
    io::Timer timer{io::Callback::to<&Draining::end>(this)};
  };

  ListenerManager(NetworkFilterFactory make_filter, DrainSettings drain, plugin::Registry& registry,
                  io::Workers& workers)
      : make_filter_(std::move(make_filter)),
        drain_(drain),
        registry_(registry),
        workers_(workers) {}

  /// Adds one of the bootstrap's. Throws config::Error.
  void add(const config::Node& listener);
  /// Takes their addresses and starts to warm them. `on_progress` hears when listeners have become
  /// warm or have gone. Throws config::Error.
  void start(std::function<void()> on_progress);
  /// Until this is called, connections queue.
  void accept();

  /// Adds a dynamic listener or a new version of one. Throws config::Error, having changed nothing.
  void update(const config::ResourcePtr& resource);
  void remove(const std::string& name);

  void drain(DrainRequest request);
  /// While the proxy fails its health check, connections are asked to go.
  void set_health_check_failed(bool failed);

  // For the overload manager.
  void set_paused(bool paused);
  void shed_memory(size_t at_least);

  const std::vector<Entry>& entries() const { return entries_; }
  const std::list<Draining>& draining() const { return draining_; }
  bool is_warming() const;

 private:
  std::unique_ptr<Listener> build(config::ResourcePtr resource, const Listener* earlier);
  void start_listener(Listener& listener);
  void settle();
  void activate(Entry& entry);
  void open_doors(const Listener& listener);
  void retire(std::unique_ptr<Listener> listener);
  void close_unused_ports();
  std::vector<Listener*> active_listeners() const;
  bool is_told_to_drain(const Listener& listener) const;
  void apply_drain(const Listener& listener) const;
  void on_drain_changed();
  void stop_listening();

  NetworkFilterFactory make_filter_;
  DrainSettings drain_;
  plugin::Registry& registry_;
  io::Workers& workers_;
  std::map<std::string, std::weak_ptr<Port>> ports_;  ///< By Listener::port_key.
  std::vector<Entry> entries_;
  std::list<Draining> draining_;
  std::function<void()> on_progress_;
  std::optional<DrainRequest> request_;
  bool accepting_ = false;
  bool stopped_ = false;  ///< The request has reached the point of closing sockets.
  bool paused_ = false;
  bool health_check_failed_ = false;
  io::Task settle_task_{io::Callback::to<&ListenerManager::settle>(this)};
  io::Timer stop_timer_{io::Callback::to<&ListenerManager::stop_listening>(this)};
};

}  // namespace mortise::net
