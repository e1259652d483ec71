#include "upstream/pool.hpp"

#include "upstream/client_link.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {

Pool::Waiting::Waiting(Pool& pool)
    : pool_(pool),
      unit_(pool.usage().pending_requests),
      gauge_(pool.settings().stats[upstream_rq_pending_active]) {
  pool.settings().stats[upstream_rq_pending_total].add();
  ++pool.pending_count_;
}

Pool::Pool(const Member& member, const Key& key)
    : endpoint_(member.endpoint),
      tls_(member.tls),
      fallback_(member.fallback),
      sni_(key.sni),
      key_{key.wire, key.high_priority, sni_},
      expects_http2_(key.wire == Wire::http2 || (key.wire == Wire::by_alpn && tls_)) {}

// Visiting a link can move it between the lists.
template <typename Visit>
void Pool::for_each_link(const Visit& visit) {
  io::List<ClientLink> all;
  while (ClientLink* link = ready_.pop_front()) all.push_front(*link);
  while (ClientLink* link = others_.pop_front()) all.push_front(*link);
  while (ClientLink* link = all.pop_front()) {
    refile(*link);
    visit(*link);
  }
}

void Pool::follow(std::shared_ptr<const ClusterSettings> settings, const Codecs& codecs,
                  bool counts_requests) {
  const bool same_protocol =
      settings_ && settings_->protocol_signature == settings->protocol_signature;
  settings_ = std::move(settings);
  counts_requests_ = counts_requests;
  // An edit of the cluster configures the same code in the same way again, which is no change.
  auto replace = [&](net::CodecRef& current, const std::shared_ptr<const net::Codec>& codec) {
    return net::replace_codec(current, codec, same_protocol);
  };
  const bool new_plain =
      key_.wire != Wire::http2 &&
      replace(plain_codec_, key_.wire == Wire::bytes ? net::Codec::bytes() : codecs.http1);
  const bool new_http2 = (key_.wire == Wire::http2 || key_.wire == Wire::by_alpn) &&
                         replace(http2_codec_, codecs.http2);
  if (new_plain || new_http2) for_each_link([](ClientLink& link) { link.on_room_changed(); });
}

bool Pool::submit(Request& request) {
  ClientLink* link = ready_.front();
  // Raw connections are not requests, and have only the limit on connections.
  const bool is_full =
      key_.wire == Wire::bytes
          ? usage().connections.count() >= limits().connections
          : usage().requests.count() >= limits().requests ||
                (!link && usage().pending_requests.count() >= limits().pending_requests);
  if (is_full) {
    settings_->stats[key_.wire == Wire::bytes ? upstream_cx_overflow : upstream_rq_pending_overflow]
        .add();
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
  const uint64_t per_link = expects_http2_ ? settings_->expected_http2_streams : 1;
  while (links_connecting_ * per_link < pending_count_) {
    const bool at_limit = usage().connections.count() >= limits().connections ||
                          endpoint_->connections.count() >= limits().connections_per_endpoint;
    // A pool with no connection may always have one, or other pools could starve it for ever.
    if (at_limit && links_in_service_ != 0) return settings_->stats[upstream_cx_overflow].add();
    others_.push_back(*new ClientLink(*this));
  }
}

void Pool::refile(ClientLink& link) {
  if (link.has_room()) {
    ready_.push_front(link);
  } else {
    others_.push_back(link);
  }
  if (pending_count_ != 0 || draining_ || key_.wire == Wire::bytes) task_.schedule();
}

void Pool::serve_pending() {
  while (!ready_.empty() && !pending_.empty()) {
    Request& request = *pending_.pop_front();
    if (key_.wire == Wire::bytes) {
      ready_.front()->carry(request);
    } else if (!submit(request)) {
      request.fail_later(MT_FAILURE_OVERFLOW, "");
    }
  }
  connect_if_short();
  // A raw connection that has waited for a request is not as new: its server may have spoken.
  if (draining_ || key_.wire == Wire::bytes) close_idle_links();
}

// As in Envoy, all of them fail: their turn would most likely end the same way, only later.
void Pool::on_connect_failure(const ClientLink& link, mt_failure failure,
                              std::string_view details) {
  if (fallback_) {
    if (link.uses_fallback() != uses_fallback_) return;  // The pool has already moved on.
    uses_fallback_ = !uses_fallback_;
    other_failed_ = !other_failed_;
    if (other_failed_) return;  // This address has yet to have its turn.
  }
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

void Pool::wind_down_links() {
  for_each_link([](ClientLink& link) {
    if (link.is_open() && link.in_service()) link.wind_down();
  });
}

void Pool::drain() {
  draining_ = true;
  close_idle_links();
}

void Pool::abort_links(std::string_view why) {
  for_each_link([&](ClientLink& link) { link.connection().abort(why); });
}

void Pool::close_all() {
  const io::LocalRef<Pool> alive(this);
  task_.unlink();
  while (const ClientLink* link = ready_.pop_front()) delete link;
  while (const ClientLink* link = others_.pop_front()) delete link;
}

}  // namespace mortise::upstream
