#include "http/server_link.hpp"

#include "http/stream.hpp"

namespace mortise::http {

LinkConfig::LinkConfig(const config::Node& manager)
    : stats(stat_prefix_of(manager), kManagerStats),
      idle_timeout(manager["common_http_protocol_options"]["idle_timeout"].milliseconds(3'600'000)),
      drain_timeout(manager["drain_timeout"].milliseconds(5000)) {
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

void ServerLink::serve(WorkerManager& manager, std::unique_ptr<net::Connection> connection,
                       io::LocalRef<net::ConnectionInfo> info) {
  auto* link = new ServerLink(manager, std::move(info));
  manager.links.push_back(*link);
  link->set_connection(std::move(connection));
  link->on_input();
}

ServerLink::ServerLink(WorkerManager& manager, io::LocalRef<net::ConnectionInfo> info)
    : Link(/*is_server=*/true, manager.link_config.header_limits),
      manager_(manager),
      info_(std::move(info)),
      active_(manager.link_config.stats[downstream_cx_active]) {
  count(downstream_cx_total);
  if (info_->secure) count(downstream_cx_ssl_total);
  timer_.start_unless_zero(manager.link_config.idle_timeout);
}

ServerLink::~ServerLink() { count(downstream_cx_destroy); }

std::optional<mt_protocol> ServerLink::detect_protocol() const {
  if (manager_.link_config.protocol) return manager_.link_config.protocol;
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
      open_codec(manager_.codec(*protocol));
    } else if (connection().ended()) {
      retire();
    }
  }
  if (has_codec()) Link::on_input();
}

net::Exchange* ServerLink::accept() {
  if (!draining_) timer_.stop();
  return &Stream::open(*this, info_, manager_.stream_config);
}

void ServerLink::on_room_changed() {
  if (exchange_count() != 0 || draining_) return;
  if (!timer_.running()) timer_.start_unless_zero(manager_.link_config.idle_timeout);
  follow_codec();
}

void ServerLink::follow_codec() {
  if (!has_codec() || !in_service() || draining_) return;
  const net::CodecRef& current = manager_.codec(codec().protocol);
  if (codec_ref() == current) return;
  if (!codec().stateless_when_idle) {
    drain();
  } else if (exchange_count() == 0) {
    swap_codec(current);
  }
}

// A client may have streams on their way when it is told, so it gets time to hear before any is
// refused.
void ServerLink::drain() {
  draining_ = true;
  count(downstream_cx_drain_close);
  send_drain(MT_DRAIN_NOTICE);
  timer_.stop();
  timer_.start(manager_.link_config.drain_timeout);
}

void ServerLink::on_timeout() {
  if (draining_) return send_drain(MT_DRAIN_FINAL);
  count(downstream_cx_idle_timeout);
  if (has_codec() && !codec().stateless_when_idle) return drain();
  retire();
}

}  // namespace mortise::http
