#pragma once

#include <memory>

#include "config/node.hpp"
#include "mortise/abi/access_logger.h"

namespace mortise::plugin {

/// A file that is appended to by a thread of its own, so that a slow disk delays nobody.
class LogFile {
 public:
  /// [main] Those who name the same path share one. Throws config::Error at `place`.
  static std::shared_ptr<LogFile> open(const std::string& path, const config::Node& place);
  /// [main] Opens every file again by its path, after a rotation.
  static void reopen_all();

  explicit LogFile(const std::string& path);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  /// Gives what is queued a moment to be written.
  ~LogFile();

  /// [any] The bytes are written together or, if too much is waiting, dropped and counted.
  void write(std::string_view bytes) const;

 private:
  class Writer;

  std::shared_ptr<Writer> writer_;  ///< Null when the config is only being checked.
};

extern const mt_log_file_service kLogFileService;

}  // namespace mortise::plugin
