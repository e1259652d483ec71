#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/loop.hpp"

namespace mortise::io {

/// Says when files have changed. It looks at what their paths lead to, so it also sees a swap of
/// symbolic links, such as Kubernetes makes. A change counts once it has stayed the same for two
/// looks, so that a file is not read while it is being written.
class FileWatch {
 public:
  FileWatch(std::vector<std::string> paths, Millis interval, std::function<void()> on_change);

  /// Text that differs whenever one of the files does.
  static std::string stamp(const std::vector<std::string>& paths);

 private:
  void look();

  std::vector<std::string> paths_;
  Millis interval_;
  std::function<void()> on_change_;
  std::string reported_;
  std::string last_seen_;
  Timer timer_{Callback::to<&FileWatch::look>(this)};
};

}  // namespace mortise::io
