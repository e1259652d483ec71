#include "upstream/pool.hpp"

#include "upstream/client_link.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {

Pool::Waiting::Waiting(Pool& pool)
    : pool_(pool),
      permit_(pool.settings().pending_requests),
      gauge_(pool.settings().stats[upstream_rq_pending_active]) {
  pool.settings().stats[upstream_rq_pending_total].add();
  ++pool.pending_count_;
}

Pool::Pool(std::shared_ptr<const ClusterSettings> settings,
           std::shared_ptr<const Endpoint> endpoint, mt_protocol protocol)
    : settings_(std::move(settings)), endpoint_(std::move(endpoint)), protocol_(protocol) {}

void Pool::set_codec(const std::shared_ptr<const net::Codec>& codec) {
  if (!net::replace_codec(codec_, codec)) return;
  io::List<ClientLink> all;
  while (ClientLink* link = ready_.pop_front()) all.push_front(*link);
  while (ClientLink* link = others_.pop_front()) all.push_front(*link);
  while (ClientLink* link = all.pop_front()) link->on_room_changed();
}

bool Pool::submit(Request& request) {
  ClientLink* link = ready_.front();
  if (settings_->requests.is_open() || (!link && settings_->pending_requests.is_open())) {
    settings_->stats[upstream_rq_pending_overflow].add();
    return false;
  }
  if (link) {
    link->carry(request);
  } else {
    pending_.push_back(request);
    request.wait();
    connect_if_short();
  }
  return true;
}

void Pool::connect_if_short() {
  const uint64_t per_link = protocol_ == MT_HTTP2 ? settings_->expected_http2_streams : 1;
  while (links_connecting_ * per_link < pending_count_) {
    // A pool with no connection may always have one, or other pools could starve it for ever.
    if (settings_->connections.is_open() && links_in_service_ != 0) {
      return settings_->stats[upstream_cx_overflow].add();
    }
    others_.push_back(*new ClientLink(*this));
  }
}

void Pool::refile(ClientLink& link) {
  if (link.has_room()) {
    ready_.push_front(link);
  } else {
    others_.push_back(link);
  }
  if (pending_count_ != 0 || draining_) task_.schedule();
}

void Pool::serve_pending() {
  while (!ready_.empty() && !pending_.empty()) {
    Request& request = *pending_.pop_front();
    if (!submit(request)) request.fail_later(MT_FAILURE_OVERFLOW, "");
  }
  connect_if_short();
  if (draining_) close_idle_links();
}

// As in Envoy, all of them fail: their turn would most likely end the same way, only later.
void Pool::on_connect_failure(mt_failure failure, std::string_view details) {
  while (Request* request = pending_.pop_front()) {
    settings_->stats[upstream_rq_pending_failure_eject].add();
    request->fail_later(failure, details);
  }
}

void Pool::close_idle_links() {
  for (ClientLink& link : ready_) {
    if (link.exchange_count() == 0) link.wind_down();
  }
}

void Pool::drain() {
  draining_ = true;
  close_idle_links();
}

void Pool::close_all() {
  const io::LocalRef<Pool> alive(this);
  task_.unlink();
  while (const ClientLink* link = ready_.pop_front()) delete link;
  while (const ClientLink* link = others_.pop_front()) delete link;
}

}  // namespace mortise::upstream
