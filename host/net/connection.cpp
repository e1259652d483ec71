#include "net/connection.hpp"

#include "io/text.hpp"
#include "net/sockets.hpp"
#include "net/tls_session.hpp"

namespace mortise::net {
namespace {

constexpr io::Millis kFlushPatience = 300'000;  // For a peer that reads nothing while we close.

}  // namespace

uint32_t read_buffer_limit(const config::Node& owner) {
  const int64_t limit = owner["per_connection_buffer_limit_bytes"].integer(int64_t{1024} * 1024);
  return limit == 0 ? UINT32_MAX : limit;
}

Connection::Connection(io::Descriptor socket, uint32_t buffer_limit, Handler& handler)
    : handler_(&handler), buffer_limit_(buffer_limit), accepted_(true) {
  adopt(std::move(socket));
}

Connection::Connection(const Address& address, std::unique_ptr<TlsSession> tls,
                       uint32_t buffer_limit, Handler& handler)
    : handler_(&handler),
      connecting_(open_socket(address)),
      tls_(std::move(tls)),
      buffer_limit_(buffer_limit),
      state_(State::connecting) {
  RawAddress raw = address.raw();
  if (!connecting_ ||
      (connect(connecting_.get(), raw.get(), raw.size) != 0 && errno != EINPROGRESS)) {
    abort("connect error: " + io::error_text(errno));
    return;
  }
  connect_watch_ =
      io::Loop::current().backend().watch(connecting_.get(), io::Readiness::writable,
                                          io::Callback::to<&Connection::on_connect_finished>(this));
}

Connection::~Connection() = default;

void Connection::adopt(io::Descriptor socket) {
  socket_ = io::Loop::current().backend().adopt(std::move(socket), *this);
  output_ = &socket_->output;
  socket_->set_receiving(true);
}

void Connection::on_connect_finished() {
  connect_watch_.reset();
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(connecting_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return abort("connect error: " + io::error_text(error));

  state_ = State::open;
  adopt(std::move(connecting_));
  if (tls_) {
    start_tls(std::move(tls_));
  } else {
    handler_->on_open();
  }
}

void Connection::start_tls(std::unique_ptr<TlsSession> tls) {
  tls_ = std::move(tls);
  tls_->write_to(socket_->output);
  tls_->received.take(input);
  output_ = &tls_->unsent;
  read_tls();
}

void Connection::set_reading(bool reading) {
  if (state_ == State::open) socket_->set_receiving(reading);
}

void Connection::on_receive(mt_slice bytes) {
  if (state_ != State::open || ended_) return;
  if (meters_) meters_->first.add(static_cast<int64_t>(bytes.size));
  if (tls_) {
    tls_->received.share(bytes);
    read_tls();
  } else {
    input.share(bytes);
    handler_->on_input();
  }
}

void Connection::read_tls() {
  const bool was_established = tls_->established();
  const TlsSession::Status status = tls_->read(input);
  if (!socket_->output.empty()) task_.schedule_last();  // A handshake message or an alert.
  if (status == TlsSession::Status::failed) failure_ = tls_->failure();
  if (status != TlsSession::Status::open) ended_ = true;

  if (!was_established && tls_->established()) handler_->on_open();
  if (state_ == State::open && (ended_ || !input.empty())) handler_->on_input();
}

void Connection::on_receive_end(int error) {
  if (state_ == State::lingering) return abort("");
  if (std::exchange(ended_, true)) return;
  if (error != 0) failure_ = io::error_text(error);
  if (state_ == State::open) handler_->on_input();
}

void Connection::on_sent(size_t bytes, int error) {
  if (state_ == State::closed) return;
  if (meters_) meters_->second.add(static_cast<int64_t>(bytes));
  if (ending_output_) shut_if_sent();
  // A server that has stopped reading our request may have answered it, so reading goes on.
  if (error != 0 && (accepted_ || state_ != State::open)) return abort(io::error_text(error));
  if (state_ == State::flushing) {
    close_timer_.start(kFlushPatience);
    if (unsent() == 0) finish_closing();
  } else if (output_full_ && unsent() <= buffer_limit_ / 2) {
    output_full_ = false;
    handler_->on_output_drained();
  }
}

void Connection::run() {
  if (state_ == State::closed) return handler_->on_closed();
  if (tls_ && !tls_->write()) return abort(tls_->failure());
  if (state_ == State::flushing && unsent() == 0) return finish_closing();
  if (ending_output_) shut_if_sent();
  socket_->flush();
}

void Connection::end_output() {
  if (state_ != State::open) return;
  if (tls_ && !tls_->write()) return abort(tls_->failure());
  if (tls_) tls_->send_close_notify();
  ending_output_ = true;
  task_.schedule_last();
}

void Connection::shut_if_sent() {
  if (unsent() != 0) return;
  ending_output_ = false;
  shutdown(socket_->descriptor(), SHUT_WR);
}

void Connection::close() {
  if (state_ == State::connecting) return abort("");
  if (state_ != State::open) return;
  if (tls_) {
    if (failure_.empty() && !tls_->write()) return abort(tls_->failure());
    tls_->unsent.clear();
    tls_->send_close_notify();
  }
  state_ = State::flushing;
  input.clear();
  socket_->set_receiving(true);  // What arrives is dropped, so the peer is never stuck sending.
  close_timer_.start(kFlushPatience);
  task_.schedule_last();
}

void Connection::finish_closing() {
  if (ended_ || !accepted_ || linger_ == 0) return abort("");
  shutdown(socket_->descriptor(), SHUT_WR);
  state_ = State::lingering;
  close_timer_.start(linger_);
}

void Connection::on_timeout() {
  lingered_in_vain_ = state_ == State::lingering;
  abort("");
}

// The socket itself closes with this object, so that `output` stays valid until then.
void Connection::abort(std::string_view why) {
  if (state_ == State::closed) return;
  state_ = State::closed;
  if (failure_.empty()) failure_ = why;
  connect_watch_.reset();
  task_.unlink();
  task_.schedule();
}

}  // namespace mortise::net
