#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>

#include "field_list.hpp"
#include "flood_guard.hpp"
#include "header_collector.hpp"
#include "recycler.hpp"
#include "settings.hpp"
#include "stream.hpp"

namespace http2 {

constexpr size_t kFrameHeaderSize = 9;

inline std::string_view text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// One connection, as a client or a server.
///
/// Every public function leaves nghttp2 flushed. So between calls it has no frame queued but DATA
/// that waits for credit, and no pointer into an arena but each open stream's user data.
class Session {
 public:
  using Settings = http2::Settings;
  static constexpr mt_protocol kProtocol = MT_HTTP2;
  static constexpr bool kStatelessWhenIdle = false;

  static std::unique_ptr<Session> open(const Settings& settings, mt_link& link) {
    return std::make_unique<Session>(settings, link);
  }

  Session(const Settings& settings, mt_link& link);

  mt_receive_result receive(mortise::Buffer input, bool eof);
  uint32_t concurrency() const;
  bool send(mt_exchange& exchange, const mt_part& part);
  void pause(mt_exchange& exchange, bool paused);
  void close_stream(mt_exchange& exchange);
  void drain(mt_drain_stage stage);
  void timer();

 private:
  struct Deleter {
    void operator()(nghttp2_session* session) const { nghttp2_session_del(session); }
  };

  static Session& self(void* user_data) { return *static_cast<Session*>(user_data); }
  nghttp2_session* raw() const { return session_.get(); }
  const Counters& counters() const { return settings_.counters; }

  /// Null once the exchange has ended.
  Stream* find(int32_t id) const {
    return static_cast<Stream*>(nghttp2_session_get_stream_user_data(raw(), id));
  }

  // session.cpp: the life of the connection and of its streams.
  void create_session();
  void announce_settings();
  void on_stream_closed(Stream& stream, uint32_t error_code);
  void reset(Stream& stream, mt_reset_reason reason, std::string_view details, uint32_t error_code);
  void note_provoked_reset();
  void check(const FloodGuard::Flood* flood);
  void retire();
  void fail(std::string_view details);

  // receiving.cpp
  static void set_receive_callbacks(nghttp2_session_callbacks* callbacks);
  void feed(const mt_slice& slice);
  void on_headers_begin(const nghttp2_frame& frame);
  bool on_header(std::string_view name, std::string_view value);
  void on_frame(const nghttp2_frame& frame);
  void on_data_end(const nghttp2_frame& frame, bool end);
  void on_headers_end(Stream& stream, bool end);
  void on_request(Stream& stream, mortise::Headers headers, bool end);
  void on_response(Stream& stream, mortise::Headers headers, bool end);
  void on_data(int32_t id, std::string_view data);
  void refuse_headers(Stream& stream, std::string_view details);
  void refuse_body(Stream& stream);
  void reset_malformed(Stream& stream, std::string_view details);

  // sending.cpp
  static void set_send_callbacks(nghttp2_session_callbacks* callbacks);
  bool submit(Stream& stream, const mt_part& part);
  bool submit_request(Stream& stream, const mt_part& part);
  bool submit_response(Stream& stream, const mt_part& part);
  void submit_body(Stream& stream, const mt_part& part);
  void submit_trailers(Stream& stream);
  size_t plan_data_frame(Stream& stream, size_t limit, uint32_t& flags);
  void write_data_frame(Stream& stream, const uint8_t* frame_header, size_t size);
  void on_frame_sent(const nghttp2_frame& frame);
  void flush();

  // tunnels.cpp
  void translate_connect(Stream& stream, mortise::Headers request) const;
  static void translate_acceptance(const Stream& stream, mortise::Headers response);
  bool must_await_settings(const Stream& stream, const mt_part& part) const;
  bool hold(Stream& stream, const mt_part& part);
  void send_held();

  // keepalive.cpp
  void schedule_ping();
  void ping();
  void ping_if_idle();
  void note_peer_alive();

  const Settings& settings_;
  mt_link& link_;
  Recycler recycler_;
  std::unique_ptr<nghttp2_session, Deleter> session_;
  FieldList fields_;
  HeaderCollector collector_;
  FloodGuard guard_;
  std::vector<Stream*> awaiting_settings_;
  Stream* collecting_ = nullptr;     ///< Whose header block is arriving.
  mt_block* input_block_ = nullptr;  ///< What holds the bytes that nghttp2 is reading.
  uint32_t open_streams_ = 0;
  uint32_t provoked_resets_ = 0;
  uint64_t last_heard_ms_ = 0;
  bool awaiting_pong_ = false;
  bool has_peer_settings_ = false;
  bool reading_ = false;
  bool sent_error_goaway_ = false;
  bool retired_ = false;
  bool failed_ = false;  ///< nghttp2 is asked neither to read nor to write again.
};

}  // namespace http2
