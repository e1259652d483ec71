#include "http/server_link.hpp"

#include "http/stream.hpp"
#include "net/pressure.hpp"

namespace mortise::http {

LinkConfig::LinkConfig(const config::Node& manager)
    : stats(stat_prefix_of(manager), kManagerStats),
      idle_timeout(manager["common_http_protocol_options"]["idle_timeout"].milliseconds(3'600'000)),
      drain_timeout(manager["drain_timeout"].milliseconds(5000)),
      max_duration(
          manager["common_http_protocol_options"]["max_connection_duration"].milliseconds()),
      delayed_close(manager["delayed_close_timeout"].milliseconds(1000)),
      max_requests(
          manager["common_http_protocol_options"]["max_requests_per_connection"].integer()),
      reset_on_invalid(manager["stream_error_on_invalid_http_message"].boolean()) {
  const config::Node codec = manager["codec_type"];
  if (codec.string() == "HTTP3") codec.fail("HTTP/3 is not supported");
  if (codec) protocol = codec.string() == "HTTP2" ? MT_HTTP2 : MT_HTTP11;
  header_limits.bytes =
      manager["max_request_headers_kb"].integer(header_limits.bytes / 1024) * 1024;
  header_limits.count =
      manager["common_http_protocol_options"]["max_headers_count"].integer(header_limits.count);
}

WorkerManager::~WorkerManager() {
  while (const ServerLink* link = links.pop_front()) delete link;
  io::Loop::current().run_ready();  // Their streams end now, while the clusters are still there.
}

void WorkerManager::set_drain(std::optional<net::Drain> wanted) {
  drain = wanted;
  drain_began = io::Loop::current().now();
  for (ServerLink& link : links)
    link.drain_after(drain ? std::optional(io::random_below(drain->notice_within)) : std::nullopt);
}

bool WorkerManager::wants_last_answer() const {
  return drain && io::random_below(drain->ramp) <= io::Loop::current().now() - drain_began;
}

void WorkerManager::shed_memory(size_t at_least) {
  constexpr size_t kMostAtOnce = 50;
  std::vector<std::pair<size_t, Stream*>> large;
  for (ServerLink& link : links) {
    for (net::Exchange& exchange : link.exchanges()) {
      const size_t held = Stream::of(exchange).held_bytes();
      if (held >= at_least) large.emplace_back(held, &Stream::of(exchange));
    }
  }
  std::ranges::sort(large, std::greater());
  for (const auto& [held, stream] : std::span(large).first(std::min(large.size(), kMostAtOnce)))
    stream->shed();
}

void ServerLink::serve(WorkerManager& manager, std::unique_ptr<net::Connection> connection,
                       io::LocalRef<net::ConnectionInfo> info) {
  auto* link = new ServerLink(manager, std::move(info));
  manager.links.push_back(*link);
  const LinkConfig& config = manager.link_config;
  connection->meter(config.stats[downstream_cx_rx_bytes_total],
                    config.stats[downstream_cx_tx_bytes_total]);
  connection->set_linger(config.delayed_close);
  // What a listener filter or the handshake has read was not counted.
  config.stats[downstream_cx_rx_bytes_total].add(static_cast<int64_t>(connection->input.size));
  link->set_connection(std::move(connection));
  link->on_input();
}

ServerLink::ServerLink(WorkerManager& manager, io::LocalRef<net::ConnectionInfo> info)
    : Link(/*is_server=*/true, manager.link_config.header_limits),
      manager_(&manager),
      info_(std::move(info)),
      active_(manager.link_config.stats[downstream_cx_active]) {
  count(downstream_cx_total);
  if (info_->secure()) count(downstream_cx_ssl_total);
  reset_on_invalid = manager.link_config.reset_on_invalid;
  age_timer_.start_unless_zero(manager.link_config.max_duration);
  timer_.start_unless_zero(manager.link_config.idle_timeout);
}

ServerLink::~ServerLink() {
  count(downstream_cx_destroy);
  count(connection().ended() ? downstream_cx_destroy_remote : downstream_cx_destroy_local);
  if (connection().lingered_in_vain()) count(downstream_cx_delayed_close_timeout);
  manager_->link_config.stats[downstream_cx_length_ms].record(io::Loop::current().now() - opened_);
}

std::optional<mt_protocol> ServerLink::detect_protocol() const {
  if (manager_->link_config.protocol) return manager_->link_config.protocol;
  if (info_->protocol == "h2") return MT_HTTP2;
  constexpr std::string_view kPreface = "PRI * HTTP/2";
  const std::string_view start = connection().input.linearize(kPreface.size());
  if (start == kPreface) return MT_HTTP2;
  return kPreface.starts_with(start) ? std::nullopt : std::optional(MT_HTTP11);
}

void ServerLink::on_input() {
  if (!has_codec() && in_service()) {
    if (const std::optional<mt_protocol> protocol = detect_protocol()) {
      count(protocol == MT_HTTP2 ? downstream_cx_http2_total : downstream_cx_http1_total);
      open_codec(manager_->codec(*protocol));
      if (draining_) send_drain(MT_DRAIN_NOTICE);
    } else if (connection().ended()) {
      retire();
    }
  }
  if (has_codec()) Link::on_input();
}

net::Exchange* ServerLink::accept() {
  if (!draining_) timer_.stop();
  ++requests_;
  return &Stream::open(*this, info_, manager_->stream_config);
}

void ServerLink::on_room_changed() {
  if (exchange_count() != 0 || draining_) return;
  if (!timer_.running()) timer_.start_unless_zero(manager_->link_config.idle_timeout);
  follow_codec();
}

void ServerLink::follow_codec() {
  if (!has_codec() || !in_service() || draining_) return;
  const net::CodecRef& current = manager_->codec(codec().protocol);
  if (codec_ref() == current) return;
  if (!codec().stateless_when_idle) {
    drain(downstream_cx_drain_close);
  } else if (exchange_count() == 0) {
    swap_codec(current);
  }
}

// A client may have streams on their way when it is told, so it gets time to hear before any is
// refused.
void ServerLink::drain(ManagerStat reason) {
  if (!in_service() || std::exchange(draining_, true)) return;
  count(reason);
  send_drain(MT_DRAIN_NOTICE);
  timer_.stop();
  timer_.start(manager_->link_config.drain_timeout);
}

void ServerLink::drain_after(std::optional<io::Millis> delay) {
  drain_timer_.stop();
  if (delay) drain_timer_.start(*delay);
}

void ServerLink::before_response(bool bypasses_overload) {
  const uint32_t most = manager_->link_config.max_requests;
  if (most != 0 && requests_ >= most) drain(downstream_cx_max_requests_reached);
  if (manager_->wants_last_answer()) drain(downstream_cx_drain_close);
  if (!bypasses_overload && net::pressure.disable_keepalive.applies())
    drain(downstream_cx_overload_disable_keepalive);
}

void ServerLink::on_premature_reset() {
  constexpr uint32_t kFewestJudged = 500;
  if (++premature_resets_ < std::max(requests_, kFewestJudged) / 2 || !in_service()) return;
  count(downstream_rq_too_many_premature_resets);
  fail(MT_RESET_PROTOCOL_ERROR, "too_many_premature_resets");
}

void ServerLink::on_old_age() { drain(downstream_cx_max_duration_reached); }

void ServerLink::on_timeout() {
  if (draining_) return send_drain(MT_DRAIN_FINAL);
  if (has_codec() && !codec().stateless_when_idle) return drain(downstream_cx_idle_timeout);
  count(downstream_cx_idle_timeout);
  retire();
}

}  // namespace mortise::http
