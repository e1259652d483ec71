#pragma once

#include <optional>
#include <string_view>

#include <mortise/abi/upstream.h>

#include "net/connection_info.hpp"
#include "net/exchange.hpp"
#include "upstream/pool.hpp"

namespace mortise::upstream {

/// One request to one endpoint, from the pool's queue to the end of the response. See
/// abi/upstream.h. It must be over, or cancelled, before its arena is destroyed.
class Request : public io::Linked<Request> {
 public:
  /// Called from the request's own task, so never from inside one of its functions.
  class Listener {
   public:
    virtual void on_response(const mt_part& part) = 0;
    virtual void on_failure(mt_failure failure, std::string_view details) = 0;
    virtual void on_writable() = 0;

   protected:
    ~Listener() = default;
  };

  Request(io::Arena& arena, Listener& listener) : exchange_(arena, task_), listener_(listener) {}

  /// Returns false, with no callback, if a circuit breaker is open. `plan_b` is where a tunnel goes
  /// if the pool's server cannot carry it; or null.
  bool start(Pool& pool, const mt_part& first, Pool* plan_b);

  /// Returns false if the caller should wait for `on_writable`.
  bool send(const mt_part& part);
  void set_paused(bool paused);
  void cancel();

  bool is_over() const { return over_; }
  /// From `start` on.
  const io::LocalRef<Pool>& pool() const { return pool_; }
  /// Null until it has been given to a connection.
  const io::LocalRef<net::ConnectionInfo>& connection() const { return connection_; }
  const mt_exchange& exchange() const { return exchange_; }

  // For the pool.
  void wait() { waiting_.emplace(*pool_); }
  void attach(ClientLink& link, bool reused);
  void fail_later(mt_failure failure, std::string_view details);

 private:
  /// Counts a request while it is on a connection.
  struct Active {
    explicit Active(const Pool& pool);
    Tally::Unit cluster_unit;
    std::optional<Tally::Unit> endpoint_unit;
    stats::Presence in_cluster;
    stats::Presence at_endpoint;
  };

  void run();
  void deliver_response();
  void on_fault(const net::Exchange::Fault& fault);
  bool replay(mt_reset_reason reason);
  void transmit(const mt_part& part);
  bool blocked() const;

  void end();

  io::Task task_{io::Callback::to<&Request::run>(this)};
  io::LocalRef<Pool> pool_;
  io::LocalRef<Pool> plan_b_;
  io::LocalRef<net::ConnectionInfo> connection_;
  net::Exchange exchange_;
  Listener& listener_;
  std::optional<Pool::Waiting> waiting_;
  std::optional<Active> active_;

  /// While waiting, what has yet to be sent. Afterwards, a copy of what was, for a replay.
  net::Parcel retained_;

  std::string_view failure_details_;
  mt_failure failure_ = MT_FAILURE_NONE;
  uint8_t replays_ = 0;
  bool over_ = false;
  bool received_end_ = false;
  bool replayable_ = false;
  bool replayable_if_lost_ = false;
  bool sent_end_ = false;
  bool responded_ = false;
  bool paused_ = false;
  bool owes_writable_ = false;
};

}  // namespace mortise::upstream
