// A stream's response: who produces it, and how it reaches the client.
#include "http/server_link.hpp"
#include "http/stream.hpp"

namespace mortise::http {

void Stream::reply(const LocalReply& reply) {
  if (over_ || ending_ != Ending::none || response_state_ == Response::sent) return;
  ending_ = Ending::reply;
  info_.details = arena_.copy(reply.details);
  request_.stop();
  if (response_state_ != Response::none) response_.stop();
  response_closed_ = true;
  produced_interim_ = nullptr;
  produced_.clear();
  if (reply.counted_in) count(*reply.counted_in);

  // It is written later, when the filter has also set its flags.
  LocalReply& kept = *arena_.make<LocalReply>(reply);
  kept.body = arena_.copy(reply.body);
  if (reply.headers) {
    const Headers copy = mt_headers_create(&arena_, reply.headers->count);
    for (const mt_header& extra : std::span(reply.headers->items, reply.headers->count))
      copy.add(view(extra.name), view(extra.value));
    kept.headers = copy.raw();
  }
  reply_ = &kept;
  wake();
}

void Stream::reset(std::string_view details) {
  if (over_ || ending_ != Ending::none) return;
  ending_ = Ending::reset;
  info_.details = arena_.copy(details);
  request_.stop();
  response_.stop();
  wake();
}

void Stream::take_ending() {
  const Ending ending = std::exchange(ending_, Ending::none);
  if (ending == Ending::restart) return take_restart();
  if (ending == Ending::reset || response_state_ >= Response::begun) {
    count(downstream_rq_tx_reset);
    over_ = true;
    return;
  }
  config_.replies.write(*reply_, routing_, info_, produced_);
  if (response_state_ == Response::none && !filters_.empty()) {
    take_produced();
  } else {
    // The filters have already been shown a response, or were never started.
    begin_response(produced_.headers);
    send_response(produced_);
    produced_.clear();
  }
}

void Stream::respond(FilterSlot& filter, const mt_part& part) {
  const bool is_open = !over_ && !response_closed_ && ending_ == Ending::none;
  const bool is_first = responder_ == nullptr && part.headers != nullptr;
  if (is_open && is_first && mt_status_is_interim(mt_headers_status(part.headers))) {
    // Unless the question was passed on, the client has had its 100 from us.
    if (mt_headers_status(part.headers) != 100 || config_.passes_expect_on)
      produced_interim_ = part.headers;
    wake();
  } else if (is_open && (is_first || responder_ == &filter)) {
    responder_ = &filter;
    produced_.add({is_first ? part.headers : nullptr, part.body, part.trailers, part.end});
    response_closed_ = part.end;
    wake();
  }
  if (part.body) io::Buffer::from(part.body).clear();
}

void Stream::take_produced() {
  if (produced_interim_) send_interim(std::exchange(produced_interim_, nullptr));
  if (produced_.empty()) return;
  // Filters may produce more, or reply, while this is on its way.
  net::Parcel parcel;
  parcel.take(produced_);
  if (parcel.headers) begin_response(parcel.headers);
  response_.push(parcel);
}

void Stream::begin_response(mt_headers* headers) {
  response_state_ = Response::in_filters;
  info_.response = headers;
  info_.status = mt_headers_status(headers);
  if (request_timer_) request_timer_->stop();
  if (reply_ == nullptr) routing_.prepare_response(info_);  // A local reply has had its edits.
}

void Stream::send_interim(mt_headers* headers) {
  count(downstream_rq_1xx);
  exchange_.send({.headers = headers});
}

void Stream::finish_head(net::Parcel& parcel) {
  const unsigned status = info_.status = mt_headers_status(parcel.headers);
  info_.response_began_us = io::Loop::current().now_us();
  if (parcel.end && !answers_head_ && status != 304) correct_length(parcel);
  config_.policy.finish_response(info_);
  if (trace_) trace_->on_response(parcel.headers);
  for (const stats::Group& stats : {config_.stats, config_.listener_stats}) {
    stats[downstream_rq_completed].add();
    if (status >= 100 && status <= 599) stats[status / 100 - 1].add();
  }
  if (is_tunnel_ && config_.logs_tunnels && status < 300)
    config_.logs.write(info_, LogType::tunnel_established);
  if (net::Link* link = exchange_.link())
    static_cast<ServerLink*>(link)->before_response(config_.bypasses_overload);
}

void Stream::send_response(net::Parcel& parcel) {
  if (parcel.headers) finish_head(parcel);
  if (answers_head_) parcel.body.clear();
  info_.body_sent += parcel.body.size;
  info_.response_trailers = parcel.trailers;
  response_state_ = parcel.end ? Response::sent : Response::begun;
  exchange_.send(parcel.part());
}

}  // namespace mortise::http
