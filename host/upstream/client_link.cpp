#include "upstream/client_link.hpp"

#include "io/log.hpp"
#include "net/tls_session.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {
namespace {

net::TlsSession::Target tls_target(const Pool& pool) {
  const Endpoint& endpoint = pool.endpoint();
  const net::TlsContext& context = *pool.tls();
  const Wire wire = pool.key().wire;
  net::TlsSession::Target target{
      .sni = context.sends_host_name() && !endpoint.hostname.empty() ? endpoint.hostname
                                                                     : context.sni(),
      .endpoint_name =
          std::string(endpoint.hostname.empty() ? endpoint.address.ip_text() : endpoint.hostname),
      .must_match_sni = context.must_match_sni() || pool.settings().must_match_sni};
  if (!pool.key().sni.empty()) target.sni = pool.key().sni;
  if (wire == Wire::http2 || wire == Wire::by_alpn) target.alpn += net::alpn_entry("h2");
  if (wire == Wire::http1 || wire == Wire::by_alpn) target.alpn += net::alpn_entry("http/1.1");
  // A tunnel that needs HTTP/1 must not be offered what the context lists for other requests.
  target.overrides_alpn = wire == Wire::http1 && pool.settings().fixed_wire == Wire::by_alpn;
  return target;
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
      cluster_unit_(pool.usage().connections),
      endpoint_unit_(pool.endpoint().connections),
      in_cluster_(pool.settings().stats[upstream_cx_active]),
      at_endpoint_(pool.endpoint().stats[cx_active]),
      uses_fallback_(pool.uses_fallback_) {
  const ClusterSettings& settings = pool.settings();
  settings.stats[upstream_cx_total].add();
  pool.endpoint().stats[cx_total].add();
  ++pool.links_in_service_;
  ++pool.links_connecting_;
  timer_.start(settings.connect_timeout);
  net::Connection::Handler& handler = *this;
  auto tls = pool.tls_ ? std::make_unique<net::TlsSession>(pool.tls_, tls_target(pool)) : nullptr;
  set_connection(
      std::make_unique<net::Connection>(address(), std::move(tls), settings.buffer_limit, handler));
  connection().meter(settings.stats[upstream_cx_rx_bytes_total],
                     settings.stats[upstream_cx_tx_bytes_total]);
  if (settings.keepalive) settings.keepalive->apply(connection().descriptor());
}

ClientLink::~ClientLink() {
  pool_->settings().stats[upstream_cx_destroy].add();
  pool_->settings().stats[upstream_cx_length_ms].record(io::Loop::current().now() - started_);
}

const net::Address& ClientLink::address() const {
  return uses_fallback_ ? *pool_->fallback_ : pool_->endpoint().address;
}

const net::CodecRef& ClientLink::current_codec() const {
  return is_http2_ ? pool_->http2_codec_ : pool_->plain_codec_;
}

void ClientLink::on_open() {
  connecting_ = false;
  --pool_->links_connecting_;
  pool_->other_failed_ = false;
  timer_.stop();

  info_ = io::make_local<net::ConnectionInfo>();
  info_->id = net::next_connection_id();
  info_->peer = address();
  info_->local = connection().local_address();
  const net::TlsSession* tls = connection().tls();
  if (tls) info_->tls = tls->facts();

  const Wire wire = pool_->key().wire;
  is_http2_ = wire == Wire::http2 || (wire == Wire::by_alpn && tls && tls->protocol() == "h2");
  pool_->expects_http2_ = is_http2_;
  const ClusterSettings& settings = pool_->settings();
  settings.stats[upstream_cx_connect_ms].record(io::Loop::current().now() - started_);
  if (wire != Wire::bytes) {
    settings.stats[is_http2_ ? upstream_cx_http2_total : upstream_cx_http1_total].add();
    age_timer_.start_unless_zero(settings.max_connection_duration);
  }
  open_codec(current_codec());
  on_room_changed();
}

void ClientLink::on_old_age() {
  pool_->settings().stats[upstream_cx_max_duration_reached].add();
  if (in_service()) wind_down();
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
  if (in_service() && has_codec() && codec_ref() != current_codec()) {
    if (!codec().stateless_when_idle) {
      wind_down();
    } else if (exchange_count() == 0) {
      swap_codec(current_codec());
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
    pool_->on_connect_failure(*this, timed_out_ ? MT_FAILURE_CONNECT_TIMEOUT : MT_FAILURE_CONNECT,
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
