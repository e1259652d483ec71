#pragma once

#include <optional>
#include <string>

#include "io/backend.hpp"
#include "net/listener_manager.hpp"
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
  std::vector<net::Cidr> allowed_destinations;
  net::DrainSettings drain;
  uint64_t file_flush_interval_ms = 1000;
  bool validate_only = false;
  bool reject_unknown_dynamic_fields = false;

  // In place of what the bootstrap's `node` says, unless they are empty.
  std::string service_cluster;
  std::string service_node;
  std::string service_zone;
};

}  // namespace mortise::server
