#pragma once

#include "http/stream_config.hpp"
#include "net/link.hpp"

namespace mortise::http {

class ServerLink;

/// The part of a connection manager's config that is about connections.
struct LinkConfig {
  /// From an HttpConnectionManager.
  explicit LinkConfig(const config::Node& manager);

  stats::Group stats;
  std::optional<mt_protocol> protocol;  ///< None to detect it.
  net::HeaderLimits header_limits;
  io::Millis idle_timeout;
  io::Millis drain_timeout;
  io::Millis max_duration;
  io::Millis delayed_close;
  uint32_t max_requests;  ///< 0 for any number.
  bool reset_on_invalid;
};

/// A connection manager on one worker: its connections, and what new streams are to use.
struct WorkerManager {
  explicit WorkerManager(const LinkConfig& config) : link_config(config) {}
  WorkerManager(const WorkerManager&) = delete;
  WorkerManager& operator=(const WorkerManager&) = delete;
  ~WorkerManager();

  net::CodecRef& codec(mt_protocol protocol) { return protocol == MT_HTTP2 ? http2 : http1; }

  void set_drain(std::optional<net::Drain> wanted);
  /// Whether an answer that is sent now should be the last on its connection.
  bool wants_last_answer() const;
  /// Resets the streams that hold most memory, if that is at least this much.
  void shed_memory(size_t at_least);

  LinkConfig link_config;
  std::optional<net::Drain> drain;
  io::Millis drain_began = 0;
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
  /// Starts to drain after this time or, given none, calls that off.
  void drain_after(std::optional<io::Millis> delay);
  /// A response's headers are about to be sent, and could say that the connection will close.
  void before_response(bool bypasses_overload);

  /// The client has reset a new stream before any answer. One that mostly does so is dropped.
  void on_premature_reset();

 private:
  ServerLink(WorkerManager& manager, io::LocalRef<net::ConnectionInfo> info);

  void on_input() override;
  net::Exchange* accept() override;
  void on_room_changed() override;

  std::optional<mt_protocol> detect_protocol() const;
  void drain(ManagerStat reason);
  void on_drain_due() { drain(downstream_cx_drain_close); }
  void on_old_age();
  void on_timeout();

  void count(ManagerStat stat) const { manager_->link_config.stats[stat].add(); }

  WorkerManager* manager_;
  io::LocalRef<net::ConnectionInfo> info_;
  stats::Presence active_;
  io::Timer timer_{io::Callback::to<&ServerLink::on_timeout>(this)};  ///< Idleness, then the drain.
  io::Timer age_timer_{io::Callback::to<&ServerLink::on_old_age>(this)};
  io::Timer drain_timer_{io::Callback::to<&ServerLink::on_drain_due>(this)};
  io::Millis opened_ = io::Loop::current().now();
  uint32_t requests_ = 0;
  uint32_t premature_resets_ = 0;
  bool draining_ = false;
};

}  // namespace mortise::http
