#pragma once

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

  io::LocalRef<Pool> pool_;
  CircuitBreaker::Permit permit_;
  stats::Presence in_cluster_;
  stats::Presence at_endpoint_;
  io::Timer timer_{io::Callback::to<&ClientLink::on_timeout>(this)};  ///< Connect, then idle.
  uint64_t carried_ = 0;
  bool connecting_ = true;
  bool timed_out_ = false;
};

}  // namespace mortise::upstream
