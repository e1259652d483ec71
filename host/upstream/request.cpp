#include "upstream/request.hpp"

#include "upstream/client_link.hpp"

#include <mortise/headers.hpp>

#include "net/link.hpp"

namespace mortise::upstream {
namespace {

// More than once, since a new connection can refuse streams that were sent before its settings
// came.
constexpr uint8_t kMostReplays = 3;

bool is_idempotent(Headers request) {
  const std::string_view method = request[MT_TOKEN_METHOD];
  return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" ||
         method == "OPTIONS" || method == "TRACE";
}

mt_failure failure_of(mt_reset_reason reason) {
  switch (reason) {
    case MT_RESET_BY_PEER:
      return MT_FAILURE_RESET;
    case MT_RESET_REFUSED:
      return MT_FAILURE_REFUSED;
    case MT_RESET_PROTOCOL_ERROR:
      return MT_FAILURE_PROTOCOL_ERROR;
    case MT_RESET_INVALID_SEND:
    case MT_RESET_NO_TUNNELS:
      return MT_FAILURE_INVALID_REQUEST;
    default:
      return MT_FAILURE_CONNECTION_LOST;
  }
}

}  // namespace

Request::Active::Active(const Pool& pool)
    : cluster_unit(pool.usage().requests),
      in_cluster(pool.settings().stats[upstream_rq_active]),
      at_endpoint(pool.endpoint().stats[rq_active]) {
  pool.settings().stats[upstream_rq_total].add();
  pool.endpoint().stats[rq_total].add();
  if (pool.counts_requests()) endpoint_unit.emplace(pool.endpoint().requests);
}

bool Request::start(Pool& pool, const mt_part& first, Pool* plan_b) {
  pool_ = io::LocalRef<Pool>(&pool);
  plan_b_ = io::LocalRef<Pool>(plan_b);
  retained_.add(first);
  sent_end_ = first.end;
  if (pool.submit(*this)) return true;

  end();
  return false;
}

void Request::attach(ClientLink& link, bool reused) {
  connection_ = link.info();
  waiting_.reset();
  active_.emplace(*pool_);
  exchange_.open(link);
  replayable_if_lost_ = reused && replays_ == 0 && is_idempotent(retained_.headers);
  replayable_ = replayable_if_lost_ || (exchange_.protocol >= MT_HTTP2 && replays_ < kMostReplays);

  net::Parcel unsent;
  unsent.take(retained_);
  transmit(unsent.part());
  if (paused_) exchange_.set_paused(true);
  if (owes_writable_) task_.schedule();
}

bool Request::send(const mt_part& part) {
  if (over_ || sent_end_) {
    if (part.body) io::Buffer::from(part.body).clear();
    return true;
  }
  sent_end_ = part.end;
  const mt_part rest{.body = part.body, .trailers = part.trailers, .end = part.end};
  if (active_) {
    transmit(rest);
  } else {
    retained_.add(rest);
  }
  if (sent_end_ && received_end_) end();
  // Once the request has ended, there is nothing left to hold back.
  if (sent_end_ || !blocked()) return true;
  owes_writable_ = true;
  return false;
}

void Request::transmit(const mt_part& part) {
  if (replayable_) {
    retained_.add({.headers = part.headers, .trailers = part.trailers, .end = part.end});
    if (part.body) retained_.body.share(io::Buffer::from(part.body));
    replayable_ = retained_.body.size <= pool_->settings().buffer_limit;
    if (!replayable_) retained_.clear();
  }
  exchange_.send(part);
  if (part.body) io::Buffer::from(part.body).clear();  // A dead exchange leaves it.
}

bool Request::blocked() const {
  // While it waits, the sender is held well short of the limit, so that a replay stays possible.
  return active_ ? exchange_.blocked() : !retained_.body.empty();
}

void Request::set_paused(bool paused) {
  paused_ = paused;
  exchange_.set_paused(paused);
}

void Request::fail_later(mt_failure failure, std::string_view details) {
  waiting_.reset();
  failure_ = failure;
  failure_details_ = io::Arena::from(exchange_.arena).copy(details);
  task_.schedule();
}

void Request::run() {
  // What follows a malformed start is not passed on, if it has not been yet.
  if (exchange_.fault && exchange_.fault->reason == MT_RESET_PROTOCOL_ERROR && !responded_ &&
      !exchange_.inbox.end) {
    exchange_.inbox.clear();
  }
  if (mt_headers* interim = std::exchange(exchange_.interim, nullptr)) {
    listener_.on_response({.headers = interim});
  }
  if (!over_ && !exchange_.inbox.empty()) deliver_response();
  if (!over_ && active_ && exchange_.fault) on_fault(*exchange_.fault);
  if (!over_ && failure_ != MT_FAILURE_NONE) {
    end();
    listener_.on_failure(failure_, failure_details_);
  } else if (!over_ && owes_writable_ && !blocked()) {
    owes_writable_ = false;
    listener_.on_writable();
  }
}

void Request::deliver_response() {
  net::Parcel response;
  response.take(exchange_.inbox);
  if (response.headers) {
    responded_ = true;
    replayable_ = false;
    retained_.clear();
  }
  received_end_ = response.end;
  // Only a raw connection has a use for the rest of the request.
  if (response.end && (sent_end_ || pool_->key().wire != Wire::bytes)) end();
  listener_.on_response(response.part());
}

void Request::on_fault(const net::Exchange::Fault& fault) {
  failure_details_ = fault.details;
  const mt_reset_reason reason = fault.reason;
  if (reason == MT_RESET_BY_PEER) pool_->settings().stats[upstream_rq_rx_reset].add();
  if (!replay(reason)) failure_ = failure_of(reason);
}

bool Request::replay(mt_reset_reason reason) {
  const bool went_stale = reason == MT_RESET_CONNECTION_LOST && replayable_if_lost_;
  const bool changes_pool = reason == MT_RESET_NO_TUNNELS && plan_b_;
  if (!replayable_ || exchange_.heard ||
      (reason != MT_RESET_REFUSED && !went_stale && !changes_pool))
    return false;
  ++replays_;
  pool_->settings().stats[upstream_rq_replayed].add();
  exchange_.close();
  active_.reset();
  // The most recently used link was the one that had closed, so the others are likely stale too.
  if (went_stale) pool_->close_idle_links();
  if (changes_pool) pool_ = std::move(plan_b_);
  return pool_->submit(*this);
}

void Request::cancel() {
  if (over_) return;
  pool_->settings().stats[waiting_ ? upstream_rq_cancelled : upstream_rq_tx_reset].add();
  end();
}

void Request::end() {
  unlink();
  exchange_.close();
  task_.unlink();
  waiting_.reset();
  active_.reset();
  retained_.clear();
  over_ = true;
}

}  // namespace mortise::upstream
