#pragma once

#include <mortise/abi/upstream.h>

#include "io/local_ref.hpp"
#include "upstream/snapshot.hpp"

namespace mortise::upstream {

class ClientLink;
class Request;

/// One worker's connections to one endpoint in one protocol, and the requests that wait for them.
class Pool : public io::LocallyCounted, public io::Linked<Pool> {
 public:
  /// Holds a request's place in the queue.
  class Waiting {
   public:
    explicit Waiting(Pool& pool);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { --pool_.pending_count_; }

   private:
    Pool& pool_;
    CircuitBreaker::Permit permit_;
    stats::Presence gauge_;
  };

  Pool(std::shared_ptr<const ClusterSettings> settings, std::shared_ptr<const Endpoint> endpoint,
       mt_protocol protocol);

  const ClusterSettings& settings() const { return *settings_; }
  const Endpoint& endpoint() const { return *endpoint_; }
  mt_protocol protocol() const { return protocol_; }

  /// New exchanges use this codec from now on.
  void set_codec(const std::shared_ptr<const net::Codec>& codec);

  /// Attaches the request to a connection, or queues it. Returns false if a breaker is open.
  bool submit(Request& request);

  void close_idle_links();

  /// The endpoint has gone: connections close as soon as nothing needs them.
  void drain();

  /// Closes every connection at once, when the worker stops.
  void close_all();

 private:
  friend ClientLink;

  /// Files a link where its state says that it belongs.
  void refile(ClientLink& link);
  void on_connect_failure(mt_failure failure, std::string_view details);
  void serve_pending();
  void connect_if_short();

  std::shared_ptr<const ClusterSettings> settings_;
  std::shared_ptr<const Endpoint> endpoint_;
  mt_protocol protocol_;
  net::CodecRef codec_;
  io::List<ClientLink> ready_;  ///< Those with room, the most recently used first.
  io::List<ClientLink> others_;
  io::List<Request> pending_;
  io::Task task_{io::Callback::to<&Pool::serve_pending>(this)};
  uint32_t pending_count_ = 0;
  uint32_t links_in_service_ = 0;
  uint32_t links_connecting_ = 0;
  bool draining_ = false;
};

}  // namespace mortise::upstream
