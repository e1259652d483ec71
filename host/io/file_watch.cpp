#include "io/file_watch.hpp"

#include <sys/stat.h>

#include "io/text.hpp"

namespace mortise::io {

FileWatch::FileWatch(std::vector<std::string> paths, Millis interval,
                     std::function<void()> on_change)
    : paths_(std::move(paths)),
      interval_(interval),
      on_change_(std::move(on_change)),
      reported_(stamp(paths_)),
      last_seen_(reported_) {
  timer_.start(interval_);
}

std::string FileWatch::stamp(const std::vector<std::string>& paths) {
  std::string text;
  for (const std::string& path : paths) {
    struct stat file{};
    if (stat(path.c_str(), &file) == 0)
      text += concat(file.st_ino, ' ', file.st_size, ' ', file.st_ctim.tv_sec, '.',
                     file.st_ctim.tv_nsec);
    text += ';';
  }
  return text;
}

void FileWatch::look() {
  timer_.start(interval_);
  const std::string now = stamp(paths_);
  if (std::exchange(last_seen_, now) == now && std::exchange(reported_, now) != now) on_change_();
}

}  // namespace mortise::io
