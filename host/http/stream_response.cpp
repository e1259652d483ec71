// A stream's response: who produces it, and how it reaches the client.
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
  write_local_reply(reply, info_.request, arena_, produced_);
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
  if (std::exchange(ending_, Ending::none) == Ending::reset || response_state_ >= Response::begun) {
    count(downstream_rq_tx_reset);
    over_ = true;
  } else if (response_state_ == Response::none && !filters_.empty()) {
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
    // The client has had its 100 from us, if it asked for one.
    if (mt_headers_status(part.headers) != 100) produced_interim_ = part.headers;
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
  if (route_) route_->prepare_response(info_);
}

void Stream::send_interim(mt_headers* headers) {
  count(downstream_rq_1xx);
  exchange_.send({.headers = headers});
}

void Stream::send_response(net::Parcel& parcel) {
  if (parcel.headers) {
    const unsigned status = mt_headers_status(parcel.headers);
    if (parcel.end && !answers_head_ && status != 304) correct_length(parcel);
    config_.policy.finish_response(parcel.headers);
    count(downstream_rq_completed);
    if (status >= 100 && status <= 599) count(static_cast<ManagerStat>(status / 100 - 1));
  }
  if (answers_head_) parcel.body.clear();
  response_state_ = parcel.end ? Response::sent : Response::begun;
  exchange_.send(parcel.part());
}

}  // namespace mortise::http
