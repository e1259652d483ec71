#pragma once

#include <Poco/TemporaryFile.h>

#include <filesystem>
#include <memory>
#include <string>
#include <thread>

namespace mortise::server {
class Server;
}

namespace mortise::harness {

/// The real server on a thread of its own, with the shipped plugins and one more.
class Proxy {
 public:
  /// Returns once it is listening. Throws what the server refuses to start with.
  Proxy(const std::filesystem::path& plugin, const std::string& bootstrap);

  /// Loads the plugin's file as a new generation. Throws if that is refused.
  void reload();

 private:
  /// Holds only a link to the plugin, so that the files beside it are not loaded too.
  Poco::TemporaryFile directory_;
  std::filesystem::path link_;
  server::Server* server_ = nullptr;  ///< Lives on `thread_`.
  std::jthread thread_;
};

}  // namespace mortise::harness
