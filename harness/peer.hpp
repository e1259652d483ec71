#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <memory>

#include <nghttp2/nghttp2.h>
#include <mortise/harness.hpp>

#include "io/descriptor.hpp"

namespace mortise::harness {

/// The far end of one HTTP/2 connection with the proxy: its client, or one of its backends.
///
/// After each part of a message it waits for the answer to a PING. By then the proxy has handled
/// that part, so filters see the same pieces on every run.
class Peer {
 public:
  enum class Role { client, server };

  /// What has arrived on a stream so far.
  struct Incoming {
    Message message{.body = {""}};
    bool has_head = false;
    bool complete = false;
    bool closed = false;
  };

  /// For a server. `began` may keep the request, which goes on filling.
  struct Handlers {
    std::function<void(std::shared_ptr<const Incoming>)> began;
    std::function<void(Peer&, int32_t stream)> completed;
  };

  /// `socket` is non-blocking.
  Peer(io::Descriptor socket, Role role, Handlers handlers = {});
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  /// Messages must have their pseudo-headers, ahead of the others.
  std::shared_ptr<const Incoming> request(Message message);
  void respond(int32_t stream, Message message);
  void reset(int32_t stream);

  /// Starts a round trip. Once it is over, all that the proxy had sent before it has arrived.
  void ping() { ping(0); }
  bool awaits_ping() const { return open() && pings_ != 0; }

  bool open() const { return static_cast<bool>(socket_); }
  pollfd interest() const;
  /// Reads and writes what it can without blocking.
  void exchange();

 private:
  struct Stream {
    std::shared_ptr<Incoming> incoming = std::make_shared<Incoming>();
    Message outgoing;
    size_t next_piece = 0;
    std::string_view unsent;  ///< Of the piece that is being sent.
  };
  struct Callbacks;

  int32_t send_head(int32_t stream, const Message& message);
  void send_next_part(int32_t stream);
  void ping(int32_t stream);
  void on_frame(const nghttp2_frame& frame);
  void on_frame_sent(const nghttp2_frame& frame);

  io::Descriptor socket_;
  Handlers handlers_;
  std::map<int32_t, Stream> streams_;
  size_t pings_ = 0;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr,
                                                                        nghttp2_session_del};
};

}  // namespace mortise::harness
