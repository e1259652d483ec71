#include "upstream/request.hpp"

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
      return MT_FAILURE_INVALID_REQUEST;
    default:
      return MT_FAILURE_CONNECTION_LOST;
  }
}

}  // namespace

Request::Active::Active(const Pool& pool)
    : permit(pool.settings().requests),
      in_cluster(pool.settings().stats[upstream_rq_active]),
      at_endpoint(pool.endpoint().stats[rq_active]) {
  pool.settings().stats[upstream_rq_total].add();
  pool.endpoint().stats[rq_total].add();
}

bool Request::start(Pool& pool, const mt_part& first) {
  pool_ = io::LocalRef<Pool>(&pool);
  retained_.add(first);
  sent_end_ = first.end;
  if (pool.submit(*this)) return true;
  if (count_status_) pool.settings().stats.count_status(503);
  end();
  return false;
}

void Request::attach(net::Link& link, bool reused) {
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
  if (!pool_ || sent_end_) {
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
  if (pool_ && !exchange_.inbox.empty()) deliver_response();
  if (pool_ && active_ && exchange_.fault) on_fault(*exchange_.fault);

  if (pool_ && failure_ != MT_FAILURE_NONE) {
    if (!responded_) count_outcome(failure_ == MT_FAILURE_PROTOCOL_ERROR ? 502 : 503, rq_error);
    end();
    listener_.on_failure(failure_, failure_details_);
  } else if (pool_ && owes_writable_ && !blocked()) {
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
    const unsigned status = mt_headers_status(response.headers);
    count_outcome(status, status >= 500 ? rq_error : rq_success);
  }
  if (response.end) end();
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
  if (!replayable_ || exchange_.heard || (reason != MT_RESET_REFUSED && !went_stale)) return false;
  ++replays_;
  pool_->settings().stats[upstream_rq_replayed].add();
  exchange_.close();
  active_.reset();
  // The most recently used link was the one that had closed, so the others are likely stale too.
  if (went_stale) pool_->close_idle_links();
  return pool_->submit(*this);
}

void Request::count_outcome(unsigned status, EndpointStat outcome) const {
  pool_->endpoint().stats[outcome].add();
  if (count_status_) pool_->settings().stats.count_status(status);
}

void Request::cancel(bool timed_out) {
  if (!pool_) return;
  if (timed_out) {
    pool_->settings().stats[upstream_rq_timeout].add();
    if (!responded_) count_outcome(504, rq_timeout);
  } else if (waiting_) {
    pool_->settings().stats[upstream_rq_cancelled].add();
  }
  end();
}

void Request::end() {
  unlink();
  exchange_.close();
  task_.unlink();
  waiting_.reset();
  active_.reset();
  retained_.clear();
  pool_ = {};
}

}  // namespace mortise::upstream
