#pragma once

#include <memory>
#include <string>

#include "io/loop.hpp"
#include "net/address.hpp"
#include "stats/stats.hpp"

namespace mortise::net {

class TlsSession;

/// The `per_connection_buffer_limit_bytes` of a listener or a cluster.
uint32_t read_buffer_limit(const config::Node& owner);

/// A byte stream over a socket, plain or TLS. It writes once, at the end of each turn in which it
/// was given something.
class Connection final : io::Socket::Handler {
 public:
  class Handler {
   public:
    /// The connect and the TLS handshake, whichever there were, are over.
    virtual void on_open() {}
    /// `input` has grown, or `ended` has become true.
    virtual void on_input() = 0;
    /// Output that had passed the buffer limit has fallen to half of it.
    virtual void on_output_drained() {}
    /// The connection is over. The handler must destroy it, which it may do in no other callback.
    virtual void on_closed() = 0;

   protected:
    ~Handler() = default;
  };

  /// Something that lasts exactly as long as the connection, such as its place under a limit.
  struct Attachment {
    virtual ~Attachment() = default;
    std::unique_ptr<Attachment> earlier;
  };

  /// For an accepted socket.
  Connection(io::Descriptor socket, uint32_t buffer_limit, Handler& handler);

  /// Connects. `tls` may be null. A failure is reported through `on_closed`.
  Connection(const Address& address, std::unique_ptr<TlsSession> tls, uint32_t buffer_limit,
             Handler& handler);
  ~Connection();

  void set_handler(Handler& handler) { handler_ = &handler; }
  void attach(std::unique_ptr<Attachment> attachment) {
    attachment->earlier = std::move(attachment_);
    attachment_ = std::move(attachment);
  }
  /// Counts the bytes from now on.
  void meter(stats::Stat received, stats::Stat sent) { meters_ = {received, sent}; }
  /// How long `close` waits for the peer to close first.
  void set_linger(io::Millis linger) { linger_ = linger; }
  bool lingered_in_vain() const { return lingered_in_vain_; }
  Address local_address() const { return Address::of_socket(socket_->descriptor()); }
  /// -1 if no socket could be had.
  int descriptor() const { return socket_ ? socket_->descriptor() : connecting_.get(); }

  /// Takes what has arrived so far as the start of a handshake.
  void start_tls(std::unique_ptr<TlsSession> tls);
  const TlsSession* tls() const { return tls_.get(); }

  io::Buffer input;

  /// Whether the peer has sent all that it will.
  bool ended() const { return ended_; }

  /// Why the connection broke, or nothing if it has not.
  const std::string& failure() const { return failure_; }

  void set_reading(bool reading);

  /// Valid once the connection is open, and until it is destroyed. Call `flush` after appending.
  io::Buffer& output() { return *output_; }
  void flush() {
    if (!output_->empty()) task_.schedule_last();
  }

  size_t unsent() const { return output_->size + (tls_ ? socket_->output.size : 0); }
  uint32_t buffer_limit() const { return buffer_limit_; }

  /// Whether writers should wait for `on_output_drained`.
  bool output_full() {
    output_full_ = output_full_ || unsent() > buffer_limit_;
    return output_full_;
  }

  /// Sends what is waiting, then closes our side alone.
  void end_output();
  /// Sends what is waiting, then closes. An accepted connection waits briefly for the peer to close
  /// first, since unread input would otherwise turn the close into a reset that loses the output.
  void close();

  /// Closes without sending more.
  void abort(std::string_view why);

 private:
  enum class State : uint8_t { connecting, open, flushing, lingering, closed };

  void on_receive(mt_slice bytes) override;
  void on_receive_end(int error) override;
  void on_sent(size_t bytes, int error) override;
  void shut_if_sent();

  void adopt(io::Descriptor socket);
  void on_connect_finished();
  void read_tls();
  void run();
  void finish_closing();
  void on_timeout();

  Handler* handler_;
  io::Descriptor connecting_;
  io::Watch connect_watch_;
  io::SocketPtr socket_;
  std::unique_ptr<TlsSession> tls_;
  io::Buffer* output_ = nullptr;
  std::unique_ptr<Attachment> attachment_;
  io::Task task_{io::Callback::to<&Connection::run>(this)};
  io::Timer close_timer_{io::Callback::to<&Connection::on_timeout>(this)};
  std::optional<std::pair<stats::Stat, stats::Stat>> meters_;
  std::string failure_;
  uint32_t linger_ = 1000;
  uint32_t buffer_limit_;
  State state_ = State::open;
  bool accepted_ = false;
  bool ended_ = false;
  bool output_full_ = false;
  bool ending_output_ = false;
  bool lingered_in_vain_ = false;
};

}  // namespace mortise::net
