#include "peer.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include <mortise/abi/http.h>

namespace mortise::harness {
namespace {

std::vector<nghttp2_nv> pairs(const Message::Fields& fields) {
  auto bytes = [](const std::string& text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> pairs;
  for (const auto& [name, value] : fields) {
    pairs.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return pairs;
}

std::string_view text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

ssize_t socket_result(ssize_t result) {
  if (result > 0) return result;
  return result < 0 && errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

}  // namespace

struct Peer::Callbacks {
  static Peer& self(void* peer) { return *static_cast<Peer*>(peer); }

  static ssize_t read_piece(nghttp2_session*, int32_t id, uint8_t* to, size_t room, uint32_t* flags,
                            nghttp2_data_source*, void* peer) {
    std::string_view& unsent = self(peer).streams_[id].unsent;
    const size_t size = unsent.copy(reinterpret_cast<char*>(to), room);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  Callbacks() {
    nghttp2_session_callbacks_new(&table);
    nghttp2_session_callbacks_set_send_callback(
        table, [](nghttp2_session*, const uint8_t* data, size_t size, int, void* peer) {
          return socket_result(send(self(peer).socket_.get(), data, size, MSG_NOSIGNAL));
        });
    nghttp2_session_callbacks_set_recv_callback(
        table, [](nghttp2_session*, uint8_t* data, size_t size, int, void* peer) {
          return socket_result(recv(self(peer).socket_.get(), data, size, 0));
        });
    nghttp2_session_callbacks_set_on_header_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name,
                  size_t name_size, const uint8_t* value, size_t value_size, uint8_t, void* peer) {
          Incoming& in = *self(peer).streams_[frame->hd.stream_id].incoming;
          Message::Fields& fields = in.has_head ? in.message.trailers : in.message.headers;
          fields.emplace_back(text(name, name_size), text(value, value_size));
          return 0;
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        table,
        [](nghttp2_session*, uint8_t, int32_t id, const uint8_t* data, size_t size, void* peer) {
          self(peer).streams_[id].incoming->message.body.front() += text(data, size);
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* peer) {
          self(peer).on_frame(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(
        table, [](nghttp2_session*, const nghttp2_frame* frame, void* peer) {
          self(peer).on_frame_sent(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        table, [](nghttp2_session*, int32_t id, uint32_t, void* peer) {
          if (auto stream = self(peer).streams_.extract(id)) {
            stream.mapped().incoming->closed = true;
          }
          return 0;
        });
  }
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() { nghttp2_session_callbacks_del(table); }

  nghttp2_session_callbacks* table = nullptr;
};

Peer::Peer(io::Descriptor socket, Role role, Handlers handlers)
    : socket_(std::move(socket)), handlers_(std::move(handlers)) {
  auto* create = role == Role::client ? nghttp2_session_client_new : nghttp2_session_server_new;
  nghttp2_session* session = nullptr;
  if (create(&session, Callbacks().table, this) != 0) throw std::bad_alloc();
  session_.reset(session);
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
}

std::shared_ptr<const Peer::Incoming> Peer::request(Message message) {
  Stream& stream = streams_[send_head(-1, message)];
  stream.outgoing = std::move(message);
  return stream.incoming;
}

void Peer::respond(int32_t stream, Message message) {
  send_head(stream, message);
  streams_[stream].outgoing = std::move(message);
}

void Peer::reset(int32_t stream) {
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream, NGHTTP2_INTERNAL_ERROR);
}

pollfd Peer::interest() const {
  const bool writes = nghttp2_session_want_write(session_.get()) != 0;
  return {.fd = socket_.get(), .events = static_cast<short>(writes ? POLLIN | POLLOUT : POLLIN)};
}

void Peer::exchange() {
  if (!open()) return;
  if (nghttp2_session_recv(session_.get()) != 0 || nghttp2_session_send(session_.get()) != 0) {
    socket_ = {};
  }
}

int32_t Peer::send_head(int32_t stream, const Message& message) {
  const bool end = message.body.empty() && message.trailers.empty();
  const std::vector<nghttp2_nv> headers = pairs(message.headers);
  return nghttp2_submit_headers(session_.get(), end ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE,
                                stream, nullptr, headers.data(), headers.size(), nullptr);
}

void Peer::send_next_part(int32_t stream) {
  auto& [incoming, message, next_piece, unsent] = streams_.at(stream);
  if (next_piece == message.body.size()) {
    const std::vector<nghttp2_nv> trailers = pairs(message.trailers);
    nghttp2_submit_trailer(session_.get(), stream, trailers.data(), trailers.size());
    return;
  }
  unsent = message.body[next_piece++];
  const bool end = next_piece == message.body.size() && message.trailers.empty();
  const nghttp2_data_provider provider{.read_callback = Callbacks::read_piece};
  nghttp2_submit_data(session_.get(), end ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE, stream,
                      &provider);
}

/// The PING carries the stream whose next part waits for it.
void Peer::ping(int32_t stream) {
  std::array<uint8_t, 8> payload{};
  std::memcpy(payload.data(), &stream, sizeof(stream));
  nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, payload.data());
  ++pings_;
}

void Peer::on_frame(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_PING && (frame.hd.flags & NGHTTP2_FLAG_ACK) != 0) {
    --pings_;
    int32_t stream = 0;
    std::memcpy(&stream, frame.ping.opaque_data, sizeof(stream));
    if (streams_.contains(stream)) send_next_part(stream);
  }
  if (frame.hd.type != NGHTTP2_HEADERS && frame.hd.type != NGHTTP2_DATA) return;

  const std::shared_ptr<Incoming> incoming = streams_[frame.hd.stream_id].incoming;
  if (mt_status_is_interim(incoming->message.status())) return incoming->message.headers.clear();
  if (!std::exchange(incoming->has_head, true) && handlers_.began) handlers_.began(incoming);
  incoming->complete = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  if (incoming->complete && handlers_.completed) handlers_.completed(*this, frame.hd.stream_id);
}

void Peer::on_frame_sent(const nghttp2_frame& frame) {
  if (frame.hd.type != NGHTTP2_HEADERS && frame.hd.type != NGHTTP2_DATA) return;
  const bool is_last = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  if (!is_last && streams_[frame.hd.stream_id].unsent.empty()) ping(frame.hd.stream_id);
}

}  // namespace mortise::harness
