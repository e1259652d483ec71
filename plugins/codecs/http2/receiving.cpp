// From the peer's frames to reports for the host.
#include "session.hpp"

namespace http2 {
namespace {

using mortise::services;
using mortise::str;
using Receiving = Stream::Receiving;

/// nghttp2 stops a flood of streams only once its GOAWAY has been sent, so it is flushed this
/// often.
constexpr size_t kFeedSize = 64 * 1024;

constexpr std::string_view kBrokenRule = "http2.violation.of.messaging.rule";

}  // namespace

void Session::set_receive_callbacks(nghttp2_session_callbacks* callbacks) {
  nghttp2_session_callbacks_set_on_begin_frame_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame_hd* frame, void* user) noexcept {
        Session& session = self(user);
        // A DATA frame is counted at its end, when its padding is known.
        if (frame->type != NGHTTP2_DATA) session.check(session.guard_.on_received(*frame));
        return session.failed_ ? int{NGHTTP2_ERR_CALLBACK_FAILURE} : 0;
      });
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame*, int error, void* user) noexcept {
        if (error == NGHTTP2_ERR_REFUSED_STREAM) self(user).counters().stream_refused_errors.add();
        return 0;
      });
  nghttp2_session_callbacks_set_on_begin_headers_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame* frame, void* user) noexcept {
        self(user).on_headers_begin(*frame);
        return 0;
      });
  nghttp2_session_callbacks_set_on_header_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame*, const uint8_t* name, size_t name_size,
                    const uint8_t* value, size_t value_size, uint8_t, void* user) noexcept {
        const bool go_on = self(user).on_header(text(name, name_size), text(value, value_size));
        return go_on ? 0 : int{NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE};
      });
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      callbacks, [](nghttp2_session*, uint8_t, int32_t id, const uint8_t* data, size_t size,
                    void* user) noexcept {
        self(user).on_data(id, text(data, size));
        return 0;
      });
  nghttp2_session_callbacks_set_on_frame_recv_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame* frame, void* user) noexcept {
        self(user).on_frame(*frame);
        return 0;
      });
}

mt_receive_result Session::receive(mortise::Buffer input, bool /*eof*/) {
  if (!input.empty()) note_peer_alive();
  reading_ = true;
  for (const mt_slice& slice : input.slices()) {
    for (size_t fed = 0; fed < slice.size && !failed_; fed += kFeedSize) {
      feed({slice.data + fed, std::min(kFeedSize, slice.size - fed), slice.block});
    }
  }
  reading_ = false;
  input.drain();
  if (has_peer_settings_ && !awaiting_settings_.empty()) send_held();

  if (!failed_ && !nghttp2_session_want_read(raw())) {
    if (sent_error_goaway_) {
      fail("http2.protocol_error");
    } else {
      retire();
    }
  }
  return MT_RECEIVE_MORE;
}

void Session::feed(const mt_slice& slice) {
  input_block_ = slice.block;
  const ssize_t result =
      nghttp2_session_mem_recv(raw(), reinterpret_cast<const uint8_t*>(slice.data), slice.size);
  if (result >= 0) {
    flush();
  } else if (result == NGHTTP2_ERR_FLOODED) {
    check(&FloodGuard::kOutboundControl);
  } else if (result == NGHTTP2_ERR_TOO_MANY_CONTINUATIONS) {
    fail("http2.inbound_frames_flood");
  } else {
    fail("http2.protocol_error");
  }
}

void Session::pause(mt_exchange& exchange, bool paused) {
  Stream& stream = Stream::of(exchange);
  stream.paused = paused;
  if (paused || !stream.open || stream.withheld_credit == 0) return;
  nghttp2_session_consume_stream(raw(), stream.id, std::exchange(stream.withheld_credit, 0));
  flush();
}

void Session::on_headers_begin(const nghttp2_frame& frame) {
  collecting_ = nullptr;
  if (frame.hd.type != NGHTTP2_HEADERS) {
    // A PUSH_PROMISE, sent before the server saw that push is off.
    nghttp2_submit_rst_stream(raw(), NGHTTP2_FLAG_NONE, frame.push_promise.promised_stream_id,
                              NGHTTP2_REFUSED_STREAM);
    return;
  }

  Stream* stream = nullptr;
  if (frame.headers.cat == NGHTTP2_HCAT_REQUEST) {
    stream = &Stream::of(*services.codec->accept(&link_));
    stream->id = frame.hd.stream_id;
    stream->open = true;
    ++open_streams_;
    guard_.on_stream_opened();
    nghttp2_session_set_stream_user_data(raw(), stream->id, stream);
  } else {
    stream = find(frame.hd.stream_id);
    if (stream == nullptr || stream->receiving == Receiving::kIgnoring) return;
  }
  collecting_ = stream;
  collector_.begin(*stream->exchange->arena, stream->receiving == Receiving::kHead
                                                 ? HeaderCollector::Kind::kHead
                                                 : HeaderCollector::Kind::kTrailers);
}

bool Session::on_header(std::string_view name, std::string_view value) {
  if (collecting_ == nullptr) return true;
  const HeaderCollector::Result result = collector_.add(name, value);
  if (result == HeaderCollector::Result::kAdded) return true;

  Stream& stream = *std::exchange(collecting_, nullptr);
  if (result == HeaderCollector::Result::kMalformed) {
    refuse_headers(stream, "http2.invalid.header.field");
  } else {
    counters().header_overflow.add();
    reset_malformed(stream, "http2.too_many_headers");
  }
  return false;
}

void Session::on_frame(const nghttp2_frame& frame) {
  const bool end = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  switch (frame.hd.type) {
    case NGHTTP2_HEADERS:
      if (Stream* stream = std::exchange(collecting_, nullptr)) {
        stream->exchange->bytes_received += kFrameHeaderSize + frame.hd.length;
        on_headers_end(*stream, end);
      }
      break;
    case NGHTTP2_DATA:
      on_data_end(frame, end);
      break;
    case NGHTTP2_SETTINGS:
      has_peer_settings_ = true;
      break;
    case NGHTTP2_PING:
      if ((frame.hd.flags & NGHTTP2_FLAG_ACK) && std::exchange(awaiting_pong_, false)) {
        schedule_ping();
      }
      break;
    case NGHTTP2_RST_STREAM:
      counters().rx_reset.add();
      if (Stream* stream = find(frame.hd.stream_id)) stream->reset_by_peer = true;
      break;
    case NGHTTP2_GOAWAY:
      if (!link_.server) retire();
      break;
    default:
      break;
  }
}

void Session::on_data_end(const nghttp2_frame& frame, bool end) {
  check(guard_.on_received(frame.hd, frame.data.padlen));
  Stream* stream = find(frame.hd.stream_id);
  if (stream == nullptr) return;
  stream->exchange->bytes_received += kFrameHeaderSize + frame.hd.length;
  if (stream->receiving == Receiving::kHead) return refuse_body(*stream);
  if (!end || stream->receiving != Receiving::kBody) return;
  if (!stream->expected.count(0, end)) return refuse_body(*stream);
  stream->receiving = Receiving::kFinished;
  services.codec->body(stream->exchange, true, nullptr);
}

void Session::on_headers_end(Stream& stream, bool end) {
  mt_headers* headers = collector_.headers();
  if (stream.receiving == Receiving::kHead) {
    return link_.server ? on_request(stream, headers, end) : on_response(stream, headers, end);
  }
  if (!end || !collector_.rules().is_trailers()) return refuse_headers(stream, kBrokenRule);
  if (!stream.expected.count(0, end)) return refuse_body(stream);
  stream.receiving = Receiving::kFinished;
  services.codec->body(stream.exchange, true, headers->count != 0 ? headers : nullptr);
}

void Session::on_response(Stream& stream, mortise::Headers headers, bool end) {
  const unsigned status = headers.status();
  const bool interim = mt_status_is_interim(status);
  if (!collector_.rules().is_response(status) || (interim && end)) {
    return refuse_headers(stream, kBrokenRule);
  }
  if (interim) {
    if (++stream.interim_responses > mortise::kMaxInterimResponses) {
      return reset_malformed(stream, "http2.too_many_interim_responses");
    }
    return services.codec->headers(stream.exchange, headers.raw(), false);
  }

  if (stream.tunnel != mortise::Tunnel::kNone && status / 100 == 2) {
    translate_acceptance(stream, headers);
  } else {
    const bool has_body = mortise::response_has_body(status, stream.head_request);
    stream.expected = has_body ? collector_.rules().length() : mortise::BodyLength::zero();
    if (!stream.expected.count(0, end)) return refuse_headers(stream, kBrokenRule);
  }
  stream.receiving = end ? Receiving::kFinished : Receiving::kBody;
  services.codec->headers(stream.exchange, headers.raw(), end);
}

/// HTTP/2 allows some targets that HTTP/1 refuses, and both must admit the same requests.
void Session::on_request(Stream& stream, mortise::Headers headers, bool end) {
  if (!collector_.rules().is_request(headers, settings_.allow_connect)) {
    return refuse_headers(stream, kBrokenRule);
  }
  if (headers[MT_TOKEN_METHOD] == "CONNECT") {
    translate_connect(stream, headers);
  } else {
    stream.expected = collector_.rules().length();
    if (!stream.expected.count(0, end)) return refuse_headers(stream, kBrokenRule);
  }
  const std::string_view method = headers[MT_TOKEN_METHOD];
  stream.head_request = method == "HEAD";

  std::string_view fault;
  if (!mortise::kAuthorityCharacters.spells(headers[MT_TOKEN_AUTHORITY])) {
    fault = "http.invalid_authority";
  } else if (method != "CONNECT" && !mortise::is_valid_path(method, headers[MT_TOKEN_PATH])) {
    fault = "http2.invalid_path";
  }
  services.codec->headers(stream.exchange, headers.raw(), end && fault.empty());
  if (fault.empty()) {
    stream.receiving = end ? Receiving::kFinished : Receiving::kBody;
  } else {
    stream.receiving = Receiving::kIgnoring;
    services.codec->reject(stream.exchange, 400, str(fault));
  }
}

void Session::on_data(int32_t id, std::string_view data) {
  // The connection's credit always goes back, so that one paused stream cannot stall the others.
  nghttp2_session_consume_connection(raw(), data.size());
  Stream* stream = find(id);
  if (stream == nullptr || stream->receiving != Receiving::kBody) return;
  if (!stream->expected.count(data.size(), false)) return refuse_body(*stream);

  services.buffer->share(stream->exchange->body, {data.data(), data.size(), input_block_});
  services.codec->body(stream->exchange, false, nullptr);
  if (stream->paused) {
    stream->withheld_credit += data.size();
  } else {
    nghttp2_session_consume_stream(raw(), id, data.size());
  }
}

void Session::refuse_headers(Stream& stream, std::string_view details) {
  counters().rx_messaging_error.add();
  reset_malformed(stream, details);
  if (!settings_.reset_on_invalid.value_or(link_.reset_on_invalid)) {
    nghttp2_session_terminate_session(raw(), NGHTTP2_PROTOCOL_ERROR);
  }
}

void Session::refuse_body(Stream& stream) {
  counters().rx_messaging_error.add();
  reset_malformed(stream, kBrokenRule);
}

void Session::reset_malformed(Stream& stream, std::string_view details) {
  reset(stream, MT_RESET_PROTOCOL_ERROR, details, NGHTTP2_PROTOCOL_ERROR);
  note_provoked_reset();
}

}  // namespace http2
