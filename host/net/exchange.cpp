#include "net/exchange.hpp"

#include "net/link.hpp"

namespace mortise::net {

void Exchange::open(Link& link) {
  link_ = &link;
  stream = nullptr;
  bytes_received = bytes_sent = 0;
  protocol = link.codec().protocol;
  fault.reset();
  codec_blocked_ = paused_ = false;
  link.exchanges_.push_back(*this);
  ++link.exchange_count_;
}

void Exchange::close() {
  if (link_ == nullptr) return;
  Link& link = *std::exchange(link_, nullptr);
  unlink();
  --link.exchange_count_;
  link.codec().close_stream(link.session_, this);
  link.after_exchange_closed();
}

void Exchange::send(const mt_part& part) {
  if (!is_alive()) return;
  // Set first, since the codec may report `writable` before it returns.
  const bool was_blocked = std::exchange(codec_blocked_, true);
  const bool accepted = link_->codec().send(link_->session_, this, &part);
  codec_blocked_ = codec_blocked_ && (was_blocked || !accepted);
  link_->connection_->flush();
}

bool Exchange::blocked() const {
  return is_alive() && (codec_blocked_ || link_->connection_->output_full());
}

void Exchange::set_paused(bool paused) {
  if (paused == paused_ || link_ == nullptr) return;
  paused_ = paused;
  link_->codec().pause(link_->session_, this, paused);
  link_->connection_->flush();
  if (!paused) link_->retry_if_stalled();
}

void Exchange::report(Fault reported) {
  if (!fault || (fault->status != 0 && reported.status == 0)) {
    reported.details = io::Arena::from(arena).copy(reported.details);
    fault = reported;
  }
  owner_.schedule();
}

/// The functions of mt_codec_service.
struct CodecService {
  // Each takes room in the arena, so a peer cannot be allowed to send them for ever.
  static constexpr uint8_t kMostInterimResponses = 32;

  static Exchange& of(mt_exchange* exchange) { return *static_cast<Exchange*>(exchange); }
  static Link& of(mt_link* link) { return *static_cast<Link*>(link); }

  static mt_exchange* accept(mt_link* link) { return of(link).accept(); }

  static void headers(mt_exchange* handle, mt_headers* headers, bool end) {
    Exchange& exchange = of(handle);
    exchange.heard = true;
    exchange.owner_.schedule();
    if (!mt_status_is_interim(mt_headers_status(headers))) {
      exchange.inbox.add({.headers = headers, .end = end});
    } else if (++exchange.interim_count_ > kMostInterimResponses) {
      exchange.report({MT_RESET_PROTOCOL_ERROR, "too_many_interim_responses"});
    } else if (exchange.interim == nullptr) {
      exchange.interim = headers;
    }
  }

  static void body(mt_exchange* handle, bool end, mt_headers* trailers) {
    of(handle).inbox.add({.trailers = trailers, .end = end});
    of(handle).owner_.schedule();
  }

  static void reject(mt_exchange* handle, unsigned status, mt_str details) {
    of(handle).report({MT_RESET_PROTOCOL_ERROR, view(details), status});
  }

  static void reset(mt_exchange* handle, mt_reset_reason reason, mt_str details) {
    of(handle).report({reason, view(details)});
  }

  static void writable(mt_exchange* handle) {
    of(handle).codec_blocked_ = false;
    of(handle).owner_.schedule();
  }

  static void start_timer(mt_link* handle, uint64_t delay_ms) {
    std::unique_ptr<io::Timer>& timer = of(handle).codec_timer_;
    if (!timer)
      timer = std::make_unique<io::Timer>(io::Callback::to<&Link::on_codec_timer>(&of(handle)));
    timer->stop();
    timer->start_unless_zero(delay_ms);
  }

  static void resume_input(mt_link* link) {
    of(link).stalled_ = true;
    of(link).retry_if_stalled();
  }

  static void end_output(mt_link* link) { of(link).connection().end_output(); }
  static void stay_open(mt_link* link) { of(link).stays_open_ = true; }
  static void retire(mt_link* link) { of(link).retire(); }

  static void fail(mt_link* link, mt_str details) {
    of(link).fail(MT_RESET_PROTOCOL_ERROR, view(details));
  }

  static void give_up(mt_link* link, mt_str details) {
    of(link).fail(MT_RESET_CONNECTION_LOST, view(details));
  }
};

const mt_codec_service kCodecService{.size = sizeof(mt_codec_service),
                                     .accept = CodecService::accept,
                                     .headers = CodecService::headers,
                                     .body = CodecService::body,
                                     .reject = CodecService::reject,
                                     .reset = CodecService::reset,
                                     .writable = CodecService::writable,
                                     .retire = CodecService::retire,
                                     .fail = CodecService::fail,
                                     .start_timer = CodecService::start_timer,
                                     .resume_input = CodecService::resume_input,
                                     .end_output = CodecService::end_output,
                                     .stay_open = CodecService::stay_open,
                                     .give_up = CodecService::give_up};

}  // namespace mortise::net
