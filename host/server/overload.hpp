#pragma once

#include "net/listener_manager.hpp"

namespace mortise::server {

/// A bootstrap's `overload_manager`: it measures resources, and sheds load when they run short.
class OverloadManager {
 public:
  /// Throws config::Error.
  OverloadManager(const config::Node& config, net::ListenerManager& listeners);
  OverloadManager(const OverloadManager&) = delete;
  OverloadManager& operator=(const OverloadManager&) = delete;
  ~OverloadManager();

  void start();

 private:
  struct Monitor {
    std::function<double()> measure;  ///< The share of the resource that is in use.
    stats::Stat shown;
    double pressure = 0;
  };

  struct Trigger {
    const Monitor* monitor;
    double from;  ///< The pressure at which the action begins, and that at which it is in full.
    double full;
  };

  struct Action {
    std::vector<Trigger> triggers;
    std::function<void(double strength)> apply;
    stats::Stat active;
    stats::Stat scale;
  };

  void add_monitor(const config::Node& monitor);
  void add_action(const config::Node& action);
  std::function<void(double)> effect_of(const config::Node& name);
  void refresh();

  net::ListenerManager& listeners_;
  io::Millis interval_;
  size_t least_tracked_;
  std::map<std::string, Monitor> monitors_;
  std::vector<Action> actions_;
  io::Timer timer_{io::Callback::to<&OverloadManager::refresh>(this)};
};

}  // namespace mortise::server
