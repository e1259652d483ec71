#pragma once

#include <memory>

#include "command.hpp"

namespace redis_proxy {

class Link;

/// The address that the cluster's balancer gives for this hash, or nothing.
std::string_view choose_node(mt_owner* owner, std::string_view cluster, uint64_t hash);

/// What one filter's clients on one thread share: a connection to each node, and spare commands.
class Worker {
 public:
  /// It is the caller's until `Command::release`.
  Command& make_command(const ProxySettings& settings);
  void recycle(Command& command);

  /// `sender` is any owner of this filter. `asking` is for following an ASK.
  void send(mt_owner* sender, std::string_view address, Fragment& fragment, bool asking = false);
  void forget(const Link& link);

  size_t clients = 0;

 private:
  /// By cluster and address. The key's text is the link's own.
  std::map<std::pair<std::string_view, std::string_view>, Link*> links_;
  std::vector<std::unique_ptr<Command>> spare_;
};

}  // namespace redis_proxy
