#pragma once

#include <memory>

#include "net/codec.hpp"
#include "net/connection.hpp"
#include "net/exchange.hpp"

namespace mortise::net {

/// Limits on the headers of one message.
struct HeaderLimits {
  uint32_t bytes = 60 * 1024;
  uint32_t count = 100;
};

/// An HTTP connection, to a client or to a server: it runs a codec between a connection and its
/// exchanges. A link owns itself, and is deleted when its connection is over.
class Link : public mt_link, protected Connection::Handler {
 public:
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  /// Resets the exchanges that are left.
  virtual ~Link();

  /// Takes no new exchange, and closes when the last one has ended.
  void retire();

  /// Whether a new exchange may be opened, concurrency aside.
  bool in_service() const { return state_ == State::serving; }
  uint32_t exchange_count() const { return exchange_count_; }
  Connection& connection() const { return *connection_; }
  io::List<Exchange>& exchanges() { return exchanges_; }

 protected:
  Link(bool is_server, HeaderLimits limits);

  void set_connection(std::unique_ptr<Connection> connection);

  bool has_codec() const { return session_ != nullptr; }
  const mt_codec& codec() const { return codec_->get().vtable; }
  const CodecRef& codec_ref() const { return codec_; }

  /// Starts a session on an open connection.
  void open_codec(CodecRef codec);

  /// Moves an idle link whose codec is `stateless_when_idle` to another build of that codec.
  void swap_codec(CodecRef codec);

  uint32_t concurrency() const { return codec().concurrency(session_); }
  void send_drain(mt_drain_stage stage);

  /// Resets the exchanges, and closes once the output has gone. It is safe inside a codec's call.
  void fail(mt_reset_reason reason, std::string_view details);

  /// Gives the input to the codec.
  void on_input() override;

  /// [server] Returns an open exchange for a new request.
  virtual Exchange* accept() { return nullptr; }

  /// An exchange has ended, or input has been read: the link may be able to take more.
  virtual void on_room_changed() = 0;

  /// The link will take no new exchange. It may be called from inside the codec.
  virtual void on_out_of_service() {}

 private:
  friend class Exchange;
  friend struct CodecService;

  enum class State : uint8_t { serving, retired, failed };

  void on_output_drained() override;
  void on_closed() override;

  void leave_service(State state);
  void after_exchange_closed();
  void retry_if_stalled();
  void update_reading();
  void run();
  void close_codec();
  void on_codec_timer();

  std::unique_ptr<Connection> connection_;
  CodecRef codec_;
  void* session_ = nullptr;
  io::List<Exchange> exchanges_;
  io::Task task_{io::Callback::to<&Link::run>(this)};
  std::unique_ptr<io::Timer> codec_timer_;  ///< Made when the codec first asks.
  uint32_t exchange_count_ = 0;
  State state_ = State::serving;
  bool stalled_ = false;
  bool stays_open_ = false;  ///< The peer has only closed its side of a tunnel.
};

}  // namespace mortise::net
