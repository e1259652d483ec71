// A small host: one end of a connection, which records what its codec reports.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/arena.hpp"
#include "io/buffer.hpp"
#include "loaded_codec.hpp"

namespace codec_test {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// A part to send, or all that has been received of a message.
struct Message {
  Fields headers;
  std::string body;
  Fields trailers;
  bool end = true;

  bool operator==(const Message&) const = default;

  /// The first header with this name, or "(none)".
  std::string operator[](std::string_view name) const;
};

/// Pseudo-headers, in the order of their names, followed by `more`.
Fields request(const std::string& method, const std::string& path = "/", const Fields& more = {});
Fields response(unsigned status, const Fields& more = {});

struct Exchange : mt_exchange {
  mortise::io::ArenaPtr memory;  ///< Null once the exchange is closed.
  Message received{.end = false};
  std::vector<unsigned> interim;
  unsigned rejected = 0;
  std::optional<mt_reset_reason> reset;
  unsigned writable = 0;
};

enum class Role { kClient, kServer };

class Peer : public mt_link {
 public:
  static constexpr uint32_t kMaxHeaderBytes = 4096;
  static constexpr uint32_t kMaxHeaderCount = 20;
  static constexpr uint32_t kBufferLimit = 32 * 1024;
  static const mt_codec_service kService;

  Peer(const LoadedCodec& codec, Role role);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { codec_.close(session_); }

  /// Adds bytes to the input, and offers all of it.
  mt_receive_result receive(std::string_view bytes = {}, bool eof = false);
  size_t unread() const { return input_.size; }

  /// Takes what the codec has written.
  std::string written();

  /// Begins an exchange on a client.
  Exchange& start(const Message& part);
  bool send(Exchange& exchange, const Message& part);
  void pause(Exchange& exchange, bool paused) { codec_.pause(session_, &exchange, paused); }
  void close(Exchange& exchange);
  void drain(mt_drain_stage stage) { codec_.drain(session_, stage); }
  void fire_timer() { codec_.timer(session_); }
  uint32_t concurrency() const { return codec_.concurrency(session_); }

  /// For tests that edit headers in place, as a filter might.
  Exchange& new_exchange();
  static mt_headers* make_headers(Exchange& exchange, const Fields& fields);
  bool send_part(Exchange& exchange, const mt_part& part) {
    return codec_.send(session_, &exchange, &part);
  }

  Exchange& last() { return exchanges.at(exchanges.size() - 1); }

  std::deque<Exchange> exchanges;
  bool retired = false;
  std::string failure;
  uint64_t timer_ms = 0;
  bool input_resumed = false;
  bool output_ended = false;
  bool stays_open = false;

 private:
  const mt_codec& codec_;
  mortise::io::Buffer input_;
  mortise::io::Buffer output_;
  void* session_;
};

/// A client and a server of one codec, back to back.
struct Connection {
  explicit Connection(const std::string& name, const Options& options = {})
      : codec(name, options), client(codec, Role::kClient), server(codec, Role::kServer) {
    settle();
  }

  /// Carries bytes both ways until neither side has more to say.
  void settle();

  LoadedCodec codec;
  Peer client;
  Peer server;
};

}  // namespace codec_test
