#pragma once

#include <optional>
#include <string>

#include "io/backend.hpp"
#include "net/peer_verifier.hpp"
#include "plugin/scanner.hpp"

namespace mortise::server {

/// What the command line says about a server.
struct Options {
  std::string config_path;
  std::string config_yaml;  ///< Merged over the file.
  size_t concurrency = 1;
  std::optional<io::BackendKind> backend;  ///< None for io_uring where it works, and else epoll.
  plugin::Locations plugins;
  bool watch_plugins = false;
  std::string admin_token_file;
  net::TlsRole upstream_tls = net::TlsRole::client;
};

}  // namespace mortise::server
