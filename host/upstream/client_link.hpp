#pragma once

#include "net/connection_info.hpp"
#include "net/link.hpp"
#include "upstream/pool.hpp"

namespace mortise::upstream {

/// A pooled connection to an endpoint.
class ClientLink final : public net::Link, public io::Linked<ClientLink> {
 public:
  /// Starts connecting.
  explicit ClientLink(Pool& pool);
  ~ClientLink() override;

  bool has_room() const { return in_service() && has_codec() && exchange_count() < concurrency(); }

  bool is_open() const { return !connecting_; }
  bool uses_fallback() const { return uses_fallback_; }
  /// Once it is open.
  const io::LocalRef<net::ConnectionInfo>& info() const { return info_; }
  /// Opens an exchange for the request. The link must have room.
  void carry(Request& request);

  /// Says goodbye, and closes when the last exchange has ended.
  void wind_down() { send_drain(MT_DRAIN_FINAL); }

  void on_room_changed() override;

 private:
  void on_open() override;
  void on_input() override;
  void on_out_of_service() override;
  void on_timeout();
  void on_old_age();
  const net::Address& address() const;
  const net::CodecRef& current_codec() const;

  io::LocalRef<Pool> pool_;
  io::LocalRef<net::ConnectionInfo> info_;
  Tally::Unit cluster_unit_;
  Tally::Unit endpoint_unit_;
  stats::Presence in_cluster_;
  stats::Presence at_endpoint_;
  io::Timer timer_{io::Callback::to<&ClientLink::on_timeout>(this)};  ///< Connect, then idle.
  io::Timer age_timer_{io::Callback::to<&ClientLink::on_old_age>(this)};
  io::Millis started_ = io::Loop::current().now();
  uint64_t carried_ = 0;
  bool uses_fallback_;
  bool is_http2_ = false;
  bool connecting_ = true;
  bool timed_out_ = false;
};

}  // namespace mortise::upstream
