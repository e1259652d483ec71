// A stream's life, and its request.
#include "http/stream.hpp"

#include <cstring>

#include <Poco/Net/HTTPResponse.h>

#include "io/log.hpp"

namespace mortise::http {
namespace {

// Filters that keep waking each other must not keep the loop from its other work.
constexpr int kStepsPerRun = 64;

bool is_head(Headers request) { return request[MT_TOKEN_METHOD] == "HEAD"; }

std::string refusal_text(unsigned status) {
  using Poco::Net::HTTPResponse;
  return HTTPResponse::getReasonForStatus(static_cast<HTTPResponse::HTTPStatus>(status));
}

}  // namespace

net::Exchange& Stream::open(net::Link& link, io::LocalRef<net::ConnectionInfo> connection,
                            plugin::PinRef<StreamConfig> config) {
  io::Arena& arena = *io::Arena::create();
  return arena.make<Stream>(arena, link, std::move(connection), std::move(config))->exchange_;
}

Stream::Stream(io::Arena& arena, net::Link& link, io::LocalRef<net::ConnectionInfo> connection,
               plugin::PinRef<StreamConfig> config)
    : pin_(std::move(config)),
      config_(pin_->get()),
      arena_(arena),
      buffer_limit_(link.buffer_limit),
      active_(config_.stats[downstream_rq_active]),
      exchange_(arena, task_),
      info_{.connection = std::move(connection), .start_time_ms = io::Loop::current().now()},
      request_(
          MT_REQUEST, arena, [](Stream&, net::Parcel&) {}, buffer_limit_),
      response_(
          MT_RESPONSE, arena, [](Stream& self, net::Parcel& parcel) { self.send_response(parcel); },
          buffer_limit_) {
  exchange_.open(link);
  count(downstream_rq_total);
  count(exchange_.protocol == MT_HTTP2 ? downstream_rq_http2_total : downstream_rq_http1_total);
  task_.schedule();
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
  if (woken_) {
    if (!yield_) yield_ = arena_.make<io::Timer>(io::Callback::to<&Stream::wake>(this));
    yield_->start(0);
  }
  // The time for the headers is not extended by their bytes.
  const bool awaits_headers = !info_.request && !response_closed_ && config_.headers_timeout != 0;
  if (!timeout_.running() && awaits_headers) timeout_.start(config_.headers_timeout);
  if (awaits_headers) return;
  if (config_.idle_timeout == 0) timeout_.stop();
  timeout_.start_unless_zero(config_.idle_timeout);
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
  if (fault.status == 0) {
    if (response_state_ != Response::sent) count(downstream_rq_rx_reset);
    if (info_.details.empty()) info_.details = fault.details;
    over_ = true;
    return;
  }
  // None of a malformed request goes further, even the part that was well formed.
  count(downstream_cx_protocol_error);
  if (!info_.request) answers_head_ = exchange_.inbox.headers && is_head(exchange_.inbox.headers);
  exchange_.inbox.clear();
  const unsigned status = fault.status;
  const std::string_view details = fault.details;
  exchange_.fault.reset();
  reply({status, refusal_text(status), details});
}

void Stream::take_request() {
  request_ended_ = exchange_.inbox.end;
  if (exchange_.inbox.headers && ending_ == Ending::none && !response_closed_) begin_request();
  request_.push(exchange_.inbox);
}

void Stream::begin_request() {
  const Headers headers = exchange_.inbox.headers;
  info_.request = headers.raw();
  info_.protocol = exchange_.protocol;
  answers_head_ = is_head(headers);
  if (const std::optional<LocalReply> refusal = config_.policy.admit_request(info_)) {
    return reply(*refusal);
  }
  if (mt_equal_lower(str(headers[MT_TOKEN_EXPECT]), str("100-continue"))) {
    headers.remove(MT_TOKEN_EXPECT);
    const Headers go_ahead = mt_headers_create(&arena_, 1);
    go_ahead.set(MT_TOKEN_STATUS, "100");
    send_interim(go_ahead.raw());
  }
  match_route();
  start_filters();
}

void Stream::start_filters() {
  filters_ = arena_.make_array<FilterSlot>(config_.filters.size());
  request_.set_filters(filters_);
  response_.set_filters(filters_);
  for (size_t i = 0; i < filters_.size(); ++i) {
    const FilterSpec& spec = config_.filters[i];
    FilterSlot& filter = filters_[i];
    filter.config = spec.instance->config();
    filter.state = std::memset(arena_.allocate(spec.vtable.state_size), 0, spec.vtable.state_size);
    filter.arena = &arena_;
    filter.stream = this;
    filter.vtable = &spec.vtable;
  }
  for (FilterSlot& filter : filters_) {
    if (filter.vtable->start) filter.vtable->start(&filter);
  }
}

void Stream::match_route() {
  route_ = config_.routes.match(info_.request);
  info_.route_name = route_ ? view(route_->view().name) : "";
}

void Stream::prepare_request() {
  if (route_ && !std::exchange(request_prepared_, true)) route_->prepare_request(info_);
}

void* Stream::route_config(const FilterSlot& filter, mt_route_level level) const {
  if (route_ == nullptr || static_cast<unsigned>(level) >= MT_LEVEL_COUNT) return nullptr;
  return route_->level(level).filter_config(&filter - filters_.data());
}

void Stream::pause_request(FilterSlot& filter, bool paused) {
  if (std::exchange(filter.pauses_request, paused) == paused) return;
  request_pauses_ += paused ? 1 : -1;
  wake();
}

void Stream::check_limits() {
  if (request_.take_overflow()) {
    count(downstream_rq_too_large);
    reply({413, "Payload Too Large", "request_payload_too_large"});
  }
  if (response_.take_overflow()) {
    count(rs_too_large);
    reply({500, "Internal Server Error", "response_payload_too_large"});
  }
}

void Stream::update_flow() {
  if (!request_ended_) exchange_.set_paused(request_pauses_ != 0 || request_.backed_up());
  if (responder_ == nullptr || response_closed_) return;
  const bool blocked = exchange_.blocked() || response_.backed_up();
  if (std::exchange(responder_blocked_, blocked) != blocked &&
      responder_->vtable->response_blocked) {
    responder_->vtable->response_blocked(responder_, blocked);
  }
}

void Stream::on_timeout() {
  if (!info_.request && config_.headers_timeout != 0) {
    count(downstream_rq_header_timeout);
    reply({408, "request header timeout", "request_header_timeout"});
  } else {
    count(downstream_rq_idle_timeout);
    reply({request_ended_ ? 504U : 408U, "stream timeout", "stream_idle_timeout"});
  }
  if (response_state_ == Response::sent)
    reset("stream_idle_timeout");  // The client is not reading.
}

void Stream::finish() {
  over_ = true;
  while (Errand* errand = errands_.pop_front()) errand->cancel();
  for (FilterSlot& filter : filters_) {
    if (filter.vtable->finish) filter.vtable->finish(&filter);
  }
  if (!info_.details.empty()) {
    io::log(MT_LOG_DEBUG, "http", info_.connection->peer.text(), ": ", info_.details);
  }
  exchange_.close();
  arena_.destroy();
}

}  // namespace mortise::http
