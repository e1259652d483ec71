// PINGs that find out whether the peer is still there.
#include "session.hpp"

namespace http2 {

using mortise::services;

void Session::schedule_ping() {
  const KeepaliveSettings& keepalive = settings_.keepalive;
  const uint64_t jitter =
      keepalive.jitter_ms == 0 ? 0 : services.environment->random() % keepalive.jitter_ms;
  services.codec->start_timer(&link_, keepalive.interval_ms + jitter);
}

void Session::ping() {
  awaiting_pong_ = true;
  nghttp2_submit_ping(raw(), NGHTTP2_FLAG_NONE, nullptr);
  services.codec->start_timer(&link_, settings_.keepalive.timeout_ms);
}

void Session::ping_if_idle() {
  const uint64_t interval = settings_.keepalive.idle_interval_ms;
  if (interval == 0 || awaiting_pong_) return;
  if (services.timer->now_ms() - last_heard_ms_ > interval) ping();
}

/// Any input shows that the peer is alive, and the answer may be queued behind it.
void Session::note_peer_alive() {
  if (settings_.keepalive.idle_interval_ms != 0) last_heard_ms_ = services.timer->now_ms();
  if (awaiting_pong_) services.codec->start_timer(&link_, settings_.keepalive.timeout_ms);
}

void Session::timer() {
  if (!awaiting_pong_) {
    ping();
    flush();
  } else if (!std::exchange(failed_, true)) {
    counters().keepalive_timeout.add();
    services.codec->give_up(&link_, mortise::str("http2.keepalive_timeout"));
  }
}

}  // namespace http2
