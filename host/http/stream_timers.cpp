// A stream's timers.

#include "http/grpc.hpp"
#include "http/stream.hpp"

namespace mortise::http {

template <auto OnExpiry>
void Stream::arm(io::Timer*& timer, io::Millis delay) {
  if (timer) timer->stop();
  if (delay == 0) return;
  if (timer == nullptr) timer = arena_.make<io::Timer>(io::Callback::to<OnExpiry>(this));
  timer->start(delay);
}

void Stream::start_timers() {
  arm<&Stream::on_request_timeout>(request_timer_, config_.request_timeout);
  arm<&Stream::on_max_duration>(duration_timer_, config_.max_duration);
  arm<&Stream::on_log_interval>(log_timer_, config_.log_interval);
}

void Stream::follow_route_timers() {
  const Forwarding* action = routing_.forwarding();
  if (action == nullptr) return;
  idle_timeout_ = action->idle_timeout.value_or(config_.idle_timeout);
  const std::optional<io::Millis> limit = action->max_duration(info_.request);
  if (!limit) return;
  const io::Millis left = *limit - std::min(*limit, info_.duration_us() / 1000);
  arm<&Stream::on_max_duration>(duration_timer_, *limit == 0 ? 0 : std::max<io::Millis>(left, 1));
}

void Stream::note_activity() {
  // The time for the headers is not extended by their bytes.
  if (!info_.request && !response_closed_ && config_.headers_timeout != 0) {
    if (!idle_timer_.running())
      idle_timer_.start(idle_timeout_ == 0 ? config_.headers_timeout
                                           : std::min(config_.headers_timeout, idle_timeout_));
  } else if (idle_timeout_ == 0) {
    idle_timer_.stop();
  } else {
    idle_timer_.start(idle_timeout_);
  }
}

void Stream::yield() {
  if (yield_timer_ == nullptr)
    yield_timer_ = arena_.make<io::Timer>(io::Callback::to<&Stream::wake>(this));
  yield_timer_->start(0);
}

void Stream::on_idle() {
  if (!info_.request && config_.headers_timeout != 0 &&
      (idle_timeout_ == 0 || config_.headers_timeout <= idle_timeout_)) {
    reply({408, "request header timeout", "request_header_timeout", nullptr,
           downstream_rq_header_timeout});
  } else {
    info_.add_flag(MT_FLAG_SI);
    reply({info_.request_ended_us != 0 ? 504U : 408U,
           is_grpc(info_.request) ? "stream idle timeout" : "stream timeout", "stream_idle_timeout",
           nullptr, downstream_rq_idle_timeout});
  }
  if (response_state_ == Response::sent)
    reset("stream_idle_timeout");  // The client is not reading.
}

void Stream::on_request_timeout() {
  reply({408, "request timeout", "request_overall_timeout", nullptr, downstream_rq_timeout});
}

void Stream::on_max_duration() {
  reply({info_.request_ended_us != 0 ? 504U : 408U, "downstream duration timeout",
         "max_duration_timeout", nullptr, downstream_rq_max_duration_reached,
         kGrpcDeadlineExceeded});
  if (response_state_ == Response::sent) reset("max_duration_timeout");
}

void Stream::on_log_interval() {
  config_.logs.write(info_, LogType::periodic);
  log_timer_->start(config_.log_interval);
}

}  // namespace mortise::http
