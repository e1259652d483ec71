#include "plugin/watcher.hpp"

#include <sys/stat.h>

#include <chrono>
#include <condition_variable>

#include "io/log.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {
namespace {

constexpr std::chrono::milliseconds kSettlingTime{250};

/// Text that changes whenever a plugin file, its permissions or its directory's do.
std::string fingerprint(const Locations& locations) {
  std::string text;
  auto add = [&](const std::string& path) {
    struct stat status{};
    stat(path.c_str(), &status);
    text += io::concat(path, ' ', status.st_mode, ' ', status.st_uid, ' ');
    if (S_ISDIR(status.st_mode)) return;
    text += io::concat(status.st_ino, ' ', status.st_size, ' ', status.st_ctim.tv_sec, '.',
                       status.st_ctim.tv_nsec, '\n');
  };
  std::vector<std::string> directories = locations.added;
  directories.push_back(locations.shipped);
  for (const std::string& directory : directories) {
    add(directory);
    try {
      for (const std::string& path : list_plugin_files(directory)) add(path);
    } catch (const Refusal& refusal) {
      text += refusal.what();
    }
  }
  return text;
}

}  // namespace

Watcher::Watcher(Reloader& reloader)
    : reloader_(reloader), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void Watcher::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleep;
  // `tried` starts empty, so that a change made during start-up is not missed.
  std::string tried;
  bool awaits_room = false;  // The generation limit passes by itself, with no change to a file.
  std::string last = fingerprint(reloader_.locations());
  while (!sleep.wait_for(lock, stop, kSettlingTime, [&] { return stop.stop_requested(); })) {
    const std::string before = std::exchange(last, fingerprint(reloader_.locations()));
    if (last != before || (last == tried && !awaits_room)) continue;
    const bool is_retry = std::exchange(tried, last) == last;
    awaits_room = false;
    try {
      reloader_.reload({.automatic = true});
    } catch (const std::exception& error) {
      const auto* refusal = dynamic_cast<const Refusal*>(&error);
      awaits_room = refusal && refusal->kind == Refusal::Kind::conflict;
      if (is_retry && awaits_room) continue;
      io::log(MT_LOG_WARNING, "plugins", "reload refused: ", error.what());
    }
  }
}

}  // namespace mortise::plugin
