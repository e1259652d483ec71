#include "session.hpp"

#include <new>

namespace http2 {
namespace {

using mortise::services;
using mortise::str;

/// The size of a frame, unless its receiver allows more.
constexpr uint32_t kFrameSize = 16 * 1024;

/// Allowed beyond the frames that the largest header block needs.
constexpr uint32_t kSpareContinuations = 8;

/// What is sent has passed the limits of the link that it came from, so this is only a backstop.
constexpr size_t kMaxSentHeaderBlock = 32 << 20;

/// A client may cancel all its streams at once, and this many more. After that it is held to the
/// rate, or sent GOAWAY.
constexpr uint32_t kSpareCancels = 1000;
constexpr uint32_t kCancelsPerSecond = 100;

/// By how many the streams that a client makes us reset may outnumber those that end well.
constexpr uint32_t kMaxProvokedResets = 1000;

/// Makes one of nghttp2's helper objects.
template <typename Object>
auto make(int (*create)(Object**), void (*destroy)(Object*)) {
  Object* object = nullptr;
  if (create(&object) != 0) throw std::bad_alloc();
  return std::unique_ptr<Object, void (*)(Object*)>(object, destroy);
}

auto make_options(const Settings& settings, const mt_link& link) {
  auto owner = make(nghttp2_option_new, nghttp2_option_del);
  nghttp2_option* options = owner.get();
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_no_http_messaging(options, 1);  // See FieldRules.
  nghttp2_option_set_max_deflate_dynamic_table_size(options, settings.hpack_table_size);
  nghttp2_option_set_max_send_header_block_length(options, kMaxSentHeaderBlock);
  nghttp2_option_set_peer_max_concurrent_streams(options, settings.max_concurrent_streams);
  nghttp2_option_set_max_outbound_ack(options, settings.flood_limits.outbound_control_frames);
  nghttp2_option_set_max_continuations(options,
                                       link.max_header_bytes / kFrameSize + kSpareContinuations);
  nghttp2_option_set_stream_reset_rate_limit(
      options, settings.max_concurrent_streams + kSpareCancels, kCancelsPerSecond);
  return owner;
}

}  // namespace

Session::Session(const Settings& settings, mt_link& link)
    : settings_(settings), link_(link), collector_(link), guard_(settings.flood_limits, link) {
  create_session();
  announce_settings();
  note_peer_alive();
  if (settings.keepalive.interval_ms != 0) schedule_ping();
  flush();
}

void Session::create_session() {
  const auto callbacks = make(nghttp2_session_callbacks_new, nghttp2_session_callbacks_del);
  set_receive_callbacks(callbacks.get());
  set_send_callbacks(callbacks.get());
  nghttp2_session_callbacks_set_on_stream_close_callback(
      callbacks.get(), [](nghttp2_session*, int32_t id, uint32_t error_code, void* user) noexcept {
        if (Stream* stream = self(user).find(id)) self(user).on_stream_closed(*stream, error_code);
        return 0;
      });

  const auto options = make_options(settings_, link_);
  nghttp2_mem memory = recycler_.functions();
  nghttp2_session* session = nullptr;
  const auto create = link_.server ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
  if (create(&session, callbacks.get(), this, options.get(), &memory) != 0) throw std::bad_alloc();
  session_.reset(session);
}

void Session::announce_settings() {
  const auto entries = settings_.announced(link_.server);
  nghttp2_submit_settings(raw(), NGHTTP2_FLAG_NONE, entries.data(), entries.size());
  nghttp2_session_set_local_window_size(raw(), NGHTTP2_FLAG_NONE, 0,
                                        static_cast<int32_t>(settings_.connection_window));
}

uint32_t Session::concurrency() const {
  return std::min(
      settings_.max_concurrent_streams,
      nghttp2_session_get_remote_settings(raw(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS));
}

void Session::close_stream(mt_exchange& exchange) {
  Stream& stream = Stream::of(exchange);
  if (collecting_ == &stream) collecting_ = nullptr;
  if (stream.held.headers) std::erase(awaiting_settings_, &stream);
  if (!stream.open) return;

  --open_streams_;
  nghttp2_session_set_stream_user_data(raw(), stream.id, nullptr);
  // NO_ERROR asks the client to stop sending, and to keep the response.
  const bool answered = link_.server && stream.sent_whole();
  nghttp2_submit_rst_stream(raw(), NGHTTP2_FLAG_NONE, stream.id,
                            answered ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
  flush();
}

void Session::drain(mt_drain_stage stage) {
  if (link_.server && stage == MT_DRAIN_NOTICE) {
    nghttp2_submit_shutdown_notice(raw());
  } else {
    nghttp2_submit_goaway(raw(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(raw()),
                          NGHTTP2_NO_ERROR, nullptr, 0);
    retire();
  }
  flush();
}

void Session::on_stream_closed(Stream& stream, uint32_t error_code) {
  stream.open = false;
  --open_streams_;
  if (collecting_ == &stream) collecting_ = nullptr;
  if (stream.ended) return;

  // A server that has answered in full may decline the rest of the request.
  const bool completed =
      link_.server ? stream.sent_whole() && error_code == NGHTTP2_NO_ERROR && !stream.reset_by_peer
                   : stream.receiving == Stream::Receiving::kFinished;
  if (completed) {
    stream.ended = true;
    if (provoked_resets_ != 0) --provoked_resets_;
    if (std::exchange(stream.owes_writable, false)) services.codec->writable(stream.exchange);
    return;
  }

  // nghttp2 also gives this code to the streams that a GOAWAY leaves out.
  const bool refused = !link_.server && error_code == NGHTTP2_REFUSED_STREAM &&
                       stream.receiving == Stream::Receiving::kHead;
  if (refused) {
    reset(stream, MT_RESET_REFUSED, "http2.remote_refuse", error_code);
  } else if (stream.reset_by_peer) {
    reset(stream, MT_RESET_BY_PEER, "http2.remote_reset", error_code);
  } else {
    refuse_body(stream);
  }
}

/// Tells the host, and the peer too if the stream is still open.
void Session::reset(Stream& stream, mt_reset_reason reason, std::string_view details,
                    uint32_t error_code) {
  stream.ended = true;
  stream.receiving = Stream::Receiving::kIgnoring;
  services.codec->reset(stream.exchange, reason, str(details));
  if (stream.open) nghttp2_submit_rst_stream(raw(), NGHTTP2_FLAG_NONE, stream.id, error_code);
}

/// nghttp2 limits the resets that a client sends. A client that provokes ours frees its streams
/// just as fast, and leaves the same work behind.
void Session::note_provoked_reset() {
  if (link_.server && ++provoked_resets_ > kMaxProvokedResets) {
    nghttp2_session_terminate_session(raw(), NGHTTP2_ENHANCE_YOUR_CALM);
  }
}

void Session::check(const FloodGuard::Flood* flood) {
  if (flood == nullptr || failed_) return;
  (counters().*flood->counter).add();
  fail(flood->details);
}

void Session::retire() {
  if (!std::exchange(retired_, true)) services.codec->retire(&link_);
}

void Session::fail(std::string_view details) {
  if (!std::exchange(failed_, true)) services.codec->fail(&link_, str(details));
}

}  // namespace http2
