// From the host's parts to frames in the link's output.
#include "session.hpp"

namespace http2 {
namespace {

using mortise::body_size;
using mortise::Buffer;
using mortise::OutgoingHeaders;
using mortise::services;
using mortise::Tunnel;
using Sending = Stream::Sending;

/// Counts a part's body, and says whether the part can be sent.
bool admit(Stream& stream, const mt_part& part) {
  if (part.trailers && !OutgoingHeaders(part.trailers).is_trailers()) return false;
  return stream.length.count(part);
}

/// Sets the stream's state for a head that starts its message, and returns the frame's flags.
uint8_t begin_message(Stream& stream, const mt_part& part) {
  const bool nothing_follows = stream.body_forbidden || (body_size(part) == 0 && !part.trailers);
  const bool ends = part.end && nothing_follows;
  stream.sending = ends ? Sending::kFinished : Sending::kBody;
  return ends ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE;
}

/// The part's buffer is only lent, so what could not be sent moves to the stream's own.
void keep_unsent(Stream& stream) {
  if (stream.unsent == stream.backlog) return;
  if (stream.backlog == nullptr) stream.backlog = services.buffer->create(stream.exchange->arena);
  Buffer(stream.backlog).take(stream.unsent);
  stream.unsent = stream.backlog;
}

size_t unsent_size(const Stream& stream) { return stream.unsent ? stream.unsent->size : 0; }

}  // namespace

void Session::set_send_callbacks(nghttp2_session_callbacks* callbacks) {
  nghttp2_session_callbacks_set_send_data_callback(
      callbacks, [](nghttp2_session*, nghttp2_frame*, const uint8_t* frame_header, size_t size,
                    nghttp2_data_source* source, void* user) noexcept {
        // This directly follows the read callback, which found the stream alive.
        self(user).write_data_frame(*static_cast<Stream*>(source->ptr), frame_header, size);
        return 0;
      });
  nghttp2_session_callbacks_set_on_frame_send_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame* frame, void* user) noexcept {
        self(user).on_frame_sent(*frame);
        return 0;
      });
}

bool Session::send(mt_exchange& exchange, const mt_part& part) {
  Stream& stream = Stream::of(exchange);
  if (!has_peer_settings_ && must_await_settings(stream, part)) return hold(stream, part);
  if (!stream.ended && !submit(stream, part)) {
    reset(stream, MT_RESET_INVALID_SEND, "http2.invalid_send", NGHTTP2_INTERNAL_ERROR);
  }
  flush();

  const bool waiting = stream.data_queued && !stream.ended;
  if (waiting) keep_unsent(stream);
  mortise::discard_body(part);
  if (!waiting) {
    stream.unsent = stream.backlog;
    return true;
  }
  if (stream.sending == Sending::kFinished || unsent_size(stream) > link_.buffer_limit) {
    stream.owes_writable = true;
  }
  return !stream.owes_writable;
}

/// False if the part is invalid, in which case none of it is sent.
bool Session::submit(Stream& stream, const mt_part& part) {
  if (stream.sending == Sending::kHead) {
    if (!part.headers) return false;
    if (!(link_.server ? submit_response(stream, part) : submit_request(stream, part)))
      return false;
  } else if (stream.sending == Sending::kFinished || part.headers || !admit(stream, part)) {
    return false;
  }
  if (stream.sending == Sending::kBody && !stream.ended) submit_body(stream, part);
  return true;
}

bool Session::submit_request(Stream& stream, const mt_part& part) {
  const OutgoingHeaders headers(part.headers);
  stream.head_request = headers.method == "HEAD";
  stream.tunnel = headers.tunnel();
  if (stream.tunnel == Tunnel::kNone) stream.length = headers.length;
  if (!headers.is_request() || !admit(stream, part)) return false;
  if (stream.tunnel == Tunnel::kUpgrade) {
    if (!nghttp2_session_get_remote_settings(raw(), NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL)) {
      reset(stream, MT_RESET_NO_TUNNELS, "http2.no_extended_connect", NGHTTP2_CANCEL);
      return true;
    }
    stream.upgrade = headers.upgrade;
  }
  ping_if_idle();

  // Past the peer's limit nghttp2 would queue the request, while another link may be free.
  if (!failed_ && !retired_ && open_streams_ < concurrency()) {
    const auto fields = fields_.request(headers, link_.secure);
    stream.id = nghttp2_submit_headers(raw(), begin_message(stream, part), -1, nullptr,
                                       fields.data(), fields.size(), &stream);
  }
  if (stream.id <= 0) {
    reset(stream, MT_RESET_REFUSED, "http2.stream_not_started", NGHTTP2_REFUSED_STREAM);
    return true;
  }
  stream.open = true;
  ++open_streams_;
  guard_.on_stream_opened();
  if (stream.id == INT32_MAX) retire();

  // The stream exists, and can take a body, only once its HEADERS frame has been written.
  if (stream.sending == Sending::kBody) flush();
  return true;
}

bool Session::submit_response(Stream& stream, const mt_part& part) {
  const OutgoingHeaders headers(part.headers);
  if (!headers.is_response(stream.tunnel)) return false;
  const bool opens_tunnel = mortise::accepts_tunnel(stream.tunnel, headers.status);

  uint8_t flags = NGHTTP2_FLAG_NONE;
  if (mt_status_is_interim(headers.status)) {
    if (part.end || body_size(part) != 0) return false;
  } else {
    if (!opens_tunnel) {
      stream.body_forbidden = !mortise::response_has_body(headers.status, stream.head_request);
      if (!stream.body_forbidden) stream.length = headers.length;
    }
    if (!admit(stream, part)) return false;
    flags = begin_message(stream, part);
  }
  const auto fields = fields_.response(headers, opens_tunnel);
  return nghttp2_submit_headers(raw(), flags, stream.id, nullptr, fields.data(), fields.size(),
                                nullptr) == 0;
}

void Session::submit_body(Stream& stream, const mt_part& part) {
  const bool has_data = !stream.body_forbidden && body_size(part) != 0;
  if (!stream.body_forbidden) stream.trailers = part.trailers;
  if (part.end) stream.sending = Sending::kFinished;

  if (stream.data_queued) {
    if (has_data) Buffer(stream.backlog).take(part.body);
    return;
  }
  if (!has_data && stream.trailers) {
    submit_trailers(stream);
    return;
  }
  if (!has_data && !part.end) return;

  const auto read = [](nghttp2_session*, int32_t id, uint8_t*, size_t limit, uint32_t* flags,
                       nghttp2_data_source*, void* user) noexcept -> ssize_t {
    Stream* alive = self(user).find(id);
    if (alive == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    return static_cast<ssize_t>(self(user).plan_data_frame(*alive, limit, *flags));
  };
  const nghttp2_data_provider provider = {.source = {.ptr = &stream}, .read_callback = read};
  if (has_data) stream.unsent = part.body;
  stream.data_queued = true;
  nghttp2_submit_data(raw(), NGHTTP2_FLAG_END_STREAM, stream.id, &provider);
}

void Session::submit_trailers(Stream& stream) {
  const auto fields = fields_.trailers(stream.trailers);
  nghttp2_submit_trailer(raw(), stream.id, fields.data(), fields.size());
}

/// To nghttp2, each run of waiting bytes is a body of its own, and only the last ends the stream.
size_t Session::plan_data_frame(Stream& stream, size_t limit, uint32_t& flags) {
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (unsent_size(stream) > limit) return limit;

  flags |= NGHTTP2_DATA_FLAG_EOF;
  if (stream.sending != Sending::kFinished || stream.trailers) {
    flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
  }
  if (stream.trailers) submit_trailers(stream);
  stream.data_queued = false;
  // Waiting until the backlog is empty gives other streams a turn at the connection's credit.
  if (std::exchange(stream.owes_writable, false)) services.codec->writable(stream.exchange);
  return unsent_size(stream);
}

void Session::write_data_frame(Stream& stream, const uint8_t* frame_header, size_t size) {
  const Buffer output = link_.output;
  output.append(text(frame_header, kFrameHeaderSize));
  if (size != 0) output.take(stream.unsent, size);
  guard_.on_written(kFrameHeaderSize + size);
  stream.exchange->bytes_sent += kFrameHeaderSize + size;
}

void Session::on_frame_sent(const nghttp2_frame& frame) {
  check(guard_.on_sent(frame.hd.type, reading_));
  switch (frame.hd.type) {
    case NGHTTP2_HEADERS:
      if (Stream* stream = find(frame.hd.stream_id)) {
        stream->exchange->bytes_sent += kFrameHeaderSize + frame.hd.length;
      }
      break;
    case NGHTTP2_RST_STREAM:
      counters().tx_reset.add();
      break;
    case NGHTTP2_GOAWAY:
      counters().goaway_sent.add();
      if (frame.goaway.error_code == NGHTTP2_NO_ERROR) break;
      sent_error_goaway_ = true;
      retire();
      break;
    default:
      break;
  }
}

void Session::flush() {
  while (!failed_) {
    const uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(raw(), &bytes);
    if (size < 0) fail("http2.codec_error");
    if (size <= 0) return;
    Buffer(link_.output).append(text(bytes, size));
    guard_.on_written(size);
  }
}

}  // namespace http2
