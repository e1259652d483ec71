#pragma once

#include "upstream/snapshot.hpp"

namespace mortise::upstream {

class ClientLink;
class Request;

/// One thread's connections to one endpoint in one way, and the requests that wait for them.
class Pool : public io::LocallyCounted, public io::Linked<Pool> {
 public:
  /// What tells apart the pools of one endpoint, besides TLS.
  struct Key {
    bool operator==(const Key&) const = default;

    Wire wire;
    bool high_priority = false;
    std::string_view sni;  ///< Empty unless requests choose it.
  };

  /// Holds a request's place in the queue.
  class Waiting {
   public:
    explicit Waiting(Pool& pool);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { --pool_.pending_count_; }

   private:
    Pool& pool_;
    Tally::Unit unit_;
    stats::Presence gauge_;
  };

  Pool(const Member& member, const Key& key);

  /// Takes a newer version of the cluster. New exchanges use its codecs.
  void follow(std::shared_ptr<const ClusterSettings> settings, const Codecs& codecs,
              bool counts_requests);

  const ClusterSettings& settings() const { return *settings_; }
  Endpoint& endpoint() const { return *endpoint_; }
  const Key& key() const { return key_; }
  const net::TlsContext* tls() const { return tls_.get(); }
  const Limits& limits() const { return settings_->limits[key_.high_priority]; }
  Usage& usage() const { return (*settings_->usage)[key_.high_priority]; }
  bool counts_requests() const { return counts_requests_; }

  /// Attaches the request to a connection, or queues it. Returns false if a breaker is open.
  bool submit(Request& request);
  void close_idle_links();
  /// Connections that are open now close as soon as nothing needs them.
  void wind_down_links();
  /// The endpoint has gone, so the same goes for connections that open later.
  void drain();
  /// Closes every connection, and fails the requests on them.
  void abort_links(std::string_view why);
  /// Closes every connection at once, when the thread stops.
  void close_all();

 private:
  friend ClientLink;

  template <typename Visit>
  void for_each_link(const Visit& visit);
  /// Files a link where its state says that it belongs.
  void refile(ClientLink& link);
  void on_connect_failure(const ClientLink& link, mt_failure failure, std::string_view details);
  void serve_pending();
  void connect_if_short();

  std::shared_ptr<const ClusterSettings> settings_;
  std::shared_ptr<Endpoint> endpoint_;
  std::shared_ptr<const net::TlsContext> tls_;
  std::shared_ptr<const net::Address> fallback_;
  std::string sni_;
  Key key_;
  net::CodecRef plain_codec_;  ///< HTTP/1, or bytes.
  net::CodecRef http2_codec_;
  io::List<ClientLink> ready_;  ///< Those with room, the most recently used first.
  io::List<ClientLink> others_;
  io::List<Request> pending_;
  io::Task task_{io::Callback::to<&Pool::serve_pending>(this)};
  uint32_t pending_count_ = 0;
  uint32_t links_in_service_ = 0;
  uint32_t links_connecting_ = 0;
  bool expects_http2_;
  bool counts_requests_ = false;
  bool uses_fallback_ = false;
  bool other_failed_ = false;  ///< The address not in use has failed since the last success.
  bool draining_ = false;
};

}  // namespace mortise::upstream
