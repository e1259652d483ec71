#pragma once

#include <chrono>
#include <list>
#include <variant>

#include "peer.hpp"

namespace mortise::harness {

/// The loopback ports that the proxy's config must name.
struct Ports {
  uint16_t listener;
  std::map<std::string, uint16_t> clusters;
};

/// Everything around the proxy: its client and its clusters. They run only during `send`, on the
/// caller's thread. Failures are thrown as std::runtime_error.
class Traffic {
 public:
  using Behaviour = std::variant<Message, mt_fault>;
  using Requests = std::vector<std::shared_ptr<const Peer::Incoming>>;

  Traffic(const std::vector<std::string>& clusters, std::chrono::milliseconds timeout);

  Ports ports() const;
  void set_behaviour(const std::string& cluster, Behaviour behaviour);
  Message send(Message request);
  const Requests& seen(const std::string& cluster) { return find(cluster).seen; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Cluster {
    io::Descriptor listening;
    Behaviour behaviour;
    Requests seen;
  };

  Cluster& find(const std::string& name);
  void accept_all(Cluster& cluster);
  void run_until(Peer& client, Clock::time_point deadline, const std::function<bool()>& done);

  std::chrono::milliseconds timeout_;
  io::Descriptor reservation_;  ///< Keeps the listener's port from other processes.
  std::map<std::string, Cluster> clusters_;
  std::list<Peer> backends_;
};

}  // namespace mortise::harness
