// A stream's life.

#include "http/stream.hpp"

#include <Poco/Net/HTTPResponse.h>

#include "http/server_link.hpp"
#include "io/log.hpp"

namespace mortise::http {
namespace {

// Filters that keep waking each other must not keep the loop from its other work.
constexpr int kStepsPerRun = 64;
constexpr uint64_t kPrematureWithinUs = 1'000'000;

std::string refusal_text(unsigned status) {
  using Poco::Net::HTTPResponse;
  return HTTPResponse::getReasonForStatus(static_cast<HTTPResponse::HTTPStatus>(status));
}

}  // namespace

net::Exchange& Stream::open(ServerLink& link, io::LocalRef<net::ConnectionInfo> connection,
                            plugin::PinRef<StreamConfig> config) {
  io::Arena& arena = *io::Arena::create();
  return arena.make<Stream>(arena, link, std::move(connection), std::move(config))->exchange_;
}

Stream::Stream(io::Arena& arena, ServerLink& link, io::LocalRef<net::ConnectionInfo> connection,
               plugin::PinRef<StreamConfig> config)
    : pin_(std::move(config)),
      config_(pin_->get()),
      arena_(arena),
      active_(config_.stats[downstream_rq_active]),
      exchange_(*this, arena, task_),
      idle_timeout_(config_.idle_timeout),
      request_(
          MT_REQUEST, arena, [](Stream&, net::Parcel&) {}, link.buffer_limit),
      response_(
          MT_RESPONSE, arena, [](Stream& self, net::Parcel& parcel) { self.send_response(parcel); },
          link.buffer_limit) {
  exchange_.open(link);
  info_.arena = &arena;
  info_.connection = std::move(connection);
  info_.client_ip = info_.connection->peer.ip_text();
  info_.protocol = exchange_.protocol;
  info_.wire = &exchange_;
  open_scope(link.buffer_limit);
  count(downstream_rq_total);
  count(exchange_.protocol == MT_HTTP2 ? downstream_rq_http2_total : downstream_rq_http1_total);
  start_timers();
  task_.schedule();
}

void Stream::open_scope(uint32_t buffer_limit) {
  scope_->subject = this;
  scope_->pin = pin_.get();
  scope_->buffer_limit = buffer_limit;
}

void Stream::wake() {
  if (running_) {
    woken_ = true;
  } else if (!over_) {
    task_.schedule();
  }
}

void Stream::run() {
  running_ = true;
  int steps = 0;
  do {
    woken_ = false;
    step();
  } while (woken_ && !over_ && ++steps < kStepsPerRun);
  running_ = false;

  if (over_ || (response_state_ == Response::sent && !exchange_.codec_blocked())) return finish();
  if (woken_) yield();
  note_activity();
}

void Stream::step() {
  if (exchange_.fault) take_fault(*exchange_.fault);
  if (over_) return;
  request_.release_resumed();
  if (!exchange_.inbox.empty()) take_request();
  response_.release_resumed();
  if (ending_ == Ending::none) take_produced();
  check_limits();
  if (ending_ != Ending::none) take_ending();
  if (!over_) update_flow();
}

void Stream::take_fault(const net::Exchange::Fault& fault) {
  const net::Exchange::Fault taken = fault;
  if (!info_.request && exchange_.inbox.headers) {
    info_.request = exchange_.inbox.headers;
    answers_head_ = Headers(info_.request)[MT_TOKEN_METHOD] == "HEAD";
  }
  if (taken.status == 0) {
    over_ = true;
    if (response_state_ == Response::sent) return;
    count(downstream_rq_rx_reset);
    const bool is_lost = taken.reason == MT_RESET_CONNECTION_LOST;
    info_.add_flag(is_lost                            ? MT_FLAG_DC
                   : taken.reason == MT_RESET_BY_PEER ? MT_FLAG_DR
                                                      : MT_FLAG_DPE);
    info_.details = is_lost ? "downstream_remote_disconnect" : taken.details;
    const bool is_new = io::Loop::current().now_us() - info_.started_us <= kPrematureWithinUs;
    if (taken.reason == MT_RESET_BY_PEER && is_new && info_.status == 0 && exchange_.link())
      static_cast<ServerLink*>(exchange_.link())->on_premature_reset();
    return;
  }
  // None of a malformed request goes further, even the part that was well formed.
  count(downstream_cx_protocol_error);
  if (taken.details != "missing_host_header" && taken.details != "path_normalization_failed")
    info_.add_flag(MT_FLAG_DPE);
  exchange_.inbox.clear();
  exchange_.fault.reset();
  reply({taken.status, refusal_text(taken.status), taken.details});
}

void Stream::pause_request(FilterSlot& filter, bool paused) {
  if (std::exchange(filter.pauses_request, paused) == paused) return;
  request_pauses_ += paused ? 1 : -1;
  wake();
}

void Stream::check_limits() {
  if (request_.take_overflow())
    reply(
        {413, "Payload Too Large", "request_payload_too_large", nullptr, downstream_rq_too_large});
  if (response_.take_overflow())
    reply({500, "Internal Server Error", "response_payload_too_large", nullptr, rs_too_large});
}

void Stream::update_flow() {
  if (info_.request_ended_us == 0)
    exchange_.set_paused(request_pauses_ != 0 || request_.backed_up());
  if (responder_ == nullptr || response_closed_) return;
  const bool blocked = exchange_.blocked() || response_.backed_up();
  if (std::exchange(responder_blocked_, blocked) != blocked &&
      responder_->vtable->response_blocked) {
    responder_->vtable->response_blocked(responder_, blocked);
  }
}

size_t Stream::held_bytes() const {
  size_t held = exchange_.inbox.body.size + request_.held_size() + response_.held_size();
  held += info_.body_sent - std::min(info_.body_sent, exchange_.bytes_sent);
  if (const net::Link* link = exchange_.link())
    held += std::min<uint64_t>(link->connection().unsent(), info_.body_sent);
  return held;
}

void Stream::shed() {
  info_.add_flag(MT_FLAG_OM);
  reset("overload_reset_stream");
  // HTTP/1 would go on to send what it has queued.
  if (exchange_.link() && exchange_.protocol < MT_HTTP2)
    exchange_.link()->connection().abort("overload");
}

void Stream::end_filters() {
  scope_->close();
  for (FilterSlot& filter : filters_) {
    if (filter.vtable->finish) filter.vtable->finish(&filter);
  }
}

void Stream::finish() {
  over_ = true;
  info_.ended_us = io::Loop::current().now_us();
  info_.request_trailers = request_.trailers();
  end_filters();
  if (is_tunnel_) config_.stats[downstream_cx_upgrades_active].add(-1);
  config_.stats[downstream_rq_time].record(info_.duration_us() / 1000);
  if (trace_) trace_->finish();
  if (!config_.logs.empty()) config_.logs.write(info_, LogType::end);
  if (info_.flags != 0 || reply_)
    io::log(MT_LOG_DEBUG, "http", info_.connection->peer.text(), ": ", info_.details);
  exchange_.close();
  arena_.destroy();
}

}  // namespace mortise::http
