#pragma once

#include "http/stream_config.hpp"
#include "net/link.hpp"

namespace mortise::http {

class ServerLink;

/// The part of a connection manager's config that connections keep for life.
struct LinkConfig {
  /// From an HttpConnectionManager.
  explicit LinkConfig(const config::Node& manager);

  stats::Group stats;
  std::optional<mt_protocol> protocol;  ///< None to detect it.
  net::HeaderLimits header_limits;
  io::Millis idle_timeout;
  io::Millis drain_timeout;
};

/// A connection manager on one worker: its connections, and what new streams are to use.
struct WorkerManager {
  explicit WorkerManager(const LinkConfig& config) : link_config(config) {}
  WorkerManager(const WorkerManager&) = delete;
  WorkerManager& operator=(const WorkerManager&) = delete;
  ~WorkerManager();

  net::CodecRef& codec(mt_protocol protocol) { return protocol == MT_HTTP2 ? http2 : http1; }

  const LinkConfig link_config;
  plugin::PinRef<StreamConfig> stream_config;
  net::CodecRef http1;
  net::CodecRef http2;
  io::List<ServerLink> links;
};

/// An HTTP connection from a client.
class ServerLink final : public net::Link, public io::Linked<ServerLink> {
 public:
  static void serve(WorkerManager& manager, std::unique_ptr<net::Connection> connection,
                    io::LocalRef<net::ConnectionInfo> info);
  ~ServerLink() override;

  /// Moves to the manager's codec: between messages if the protocol allows, or else by draining.
  void follow_codec();

 private:
  ServerLink(WorkerManager& manager, io::LocalRef<net::ConnectionInfo> info);

  void on_input() override;
  net::Exchange* accept() override;
  void on_room_changed() override;

  std::optional<mt_protocol> detect_protocol() const;
  void drain();
  void on_timeout();

  void count(ManagerStat stat) const { manager_.link_config.stats[stat].add(); }

  WorkerManager& manager_;
  io::LocalRef<net::ConnectionInfo> info_;
  stats::Presence active_;
  io::Timer timer_{io::Callback::to<&ServerLink::on_timeout>(this)};  ///< Idleness, then the drain.
  bool draining_ = false;
};

}  // namespace mortise::http
