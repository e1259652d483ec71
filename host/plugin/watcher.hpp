#pragma once

#include <stop_token>
#include <thread>

#include "plugin/reloader.hpp"

namespace mortise::plugin {

/// Reloads plugins when their files have changed and then stayed the same for a moment.
///
/// It polls, which also follows swapped symlinks and network file systems. Destroying it waits for
/// a reload under way, so the main loop must still be running.
class Watcher {
 public:
  explicit Watcher(Reloader& reloader);

 private:
  void watch(const std::stop_token& stop);

  Reloader& reloader_;
  std::jthread thread_;
};

}  // namespace mortise::plugin
