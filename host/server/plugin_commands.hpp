// `mortise plugin check`, `list`, `reload` and `rollback`. Each prints its result, or throws
// std::runtime_error.
#pragma once

#include <string>

namespace mortise::server {

/// How to reach a running proxy.
struct AdminTarget {
  std::string address = "127.0.0.1:9901";  ///< HOST:PORT, or the path of a Unix socket.
  std::string token_file;
};

void check_plugin(const std::string& path);
void list_plugins(const AdminTarget& admin);
/// An empty `name` means all plugins.
void reload_plugins(const AdminTarget& admin, const std::string& name, bool force);
void roll_back_plugin(const AdminTarget& admin, const std::string& name);

}  // namespace mortise::server
