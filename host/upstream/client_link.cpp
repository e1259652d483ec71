#include "upstream/client_link.hpp"

#include "io/log.hpp"
#include "net/tls_session.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {
namespace {

std::unique_ptr<net::TlsSession> start_tls(const Pool& pool) {
  if (!pool.settings().tls) return nullptr;
  const Endpoint& endpoint = pool.endpoint();
  return std::make_unique<net::TlsSession>(
      pool.settings().tls, pool.protocol() == MT_HTTP2 ? "h2" : "http/1.1",
      endpoint.hostname.empty() ? endpoint.address.ip_text() : endpoint.hostname);
}

/// A failed handshake is a mistake in the config more often than not, so it is a warning; but one a
/// second is enough.
void log_connect_failure(const Pool& pool, std::string_view details) {
  thread_local io::Millis quiet_until = 0;
  const io::Millis now = io::Loop::current().now();
  const bool warn = details.starts_with("TLS") && now >= quiet_until;
  if (warn) quiet_until = now + 1000;
  io::log(warn ? MT_LOG_WARNING : MT_LOG_DEBUG, "upstream", "cluster ", pool.settings().name,
          " at ", pool.endpoint().address.text(), ": ", details);
}

}  // namespace

ClientLink::ClientLink(Pool& pool)
    : Link(/*is_server=*/false, pool.settings().header_limits),
      pool_(&pool),
      permit_(pool.settings().connections),
      in_cluster_(pool.settings().stats[upstream_cx_active]),
      at_endpoint_(pool.endpoint().stats[cx_active]) {
  const ClusterSettings& settings = pool.settings();
  settings.stats[upstream_cx_total].add();
  settings.stats[pool.protocol() == MT_HTTP2 ? upstream_cx_http2_total : upstream_cx_http1_total]
      .add();
  pool.endpoint().stats[cx_total].add();
  ++pool.links_in_service_;
  ++pool.links_connecting_;
  timer_.start(settings.connect_timeout);
  net::Connection::Handler& handler = *this;
  set_connection(std::make_unique<net::Connection>(pool.endpoint().address, start_tls(pool),
                                                   settings.buffer_limit, handler));
}

ClientLink::~ClientLink() { pool_->settings().stats[upstream_cx_destroy].add(); }

void ClientLink::on_open() {
  connecting_ = false;
  --pool_->links_connecting_;
  timer_.stop();
  open_codec(pool_->codec_);
  on_room_changed();
}

void ClientLink::on_input() {
  if (!connecting_) return Link::on_input();
  fail(MT_RESET_CONNECTION_LOST, "");  // Input before the handshake is over can only be its end.
}

void ClientLink::carry(Request& request) {
  timer_.stop();
  request.attach(*this, /*reused=*/carried_ != 0);
  if (++carried_ == pool_->settings().requests_per_connection) {
    pool_->settings().stats[upstream_cx_max_requests].add();
    retire();
  }
  if (!has_room()) pool_->refile(*this);
}

void ClientLink::on_room_changed() {
  if (in_service() && has_codec() && codec_ref() != pool_->codec_) {
    if (!codec().stateless_when_idle) {
      wind_down();
    } else if (exchange_count() == 0) {
      swap_codec(pool_->codec_);
    }
  }
  if (!connecting_ && exchange_count() == 0 && !timer_.running()) {
    timer_.start_unless_zero(pool_->settings().idle_timeout);
  }
  pool_->refile(*this);
}

void ClientLink::on_out_of_service() {
  --pool_->links_in_service_;
  if (std::exchange(connecting_, false)) {
    --pool_->links_connecting_;
    timer_.stop();
    pool_->settings().stats[upstream_cx_connect_fail].add();
    pool_->endpoint().stats[cx_connect_fail].add();
    log_connect_failure(*pool_, connection().failure());
    pool_->on_connect_failure(timed_out_ ? MT_FAILURE_CONNECT_TIMEOUT : MT_FAILURE_CONNECT,
                              connection().failure());
  }
  pool_->refile(*this);
}

void ClientLink::on_timeout() {
  pool_->settings()
      .stats[connecting_ ? upstream_cx_connect_timeout : upstream_cx_idle_timeout]
      .add();
  if (!connecting_) return wind_down();
  timed_out_ = true;
  connection().abort("connect timeout");
}

}  // namespace mortise::upstream
