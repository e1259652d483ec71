// The one interface to the kernel's I/O. It is shaped around completions, and has two
// implementations.
#pragma once

#include <memory>
#include <optional>

#include "io/buffer.hpp"
#include "io/callback.hpp"
#include "io/descriptor.hpp"
#include "io/timer_wheel.hpp"

namespace mortise::io {

/// Something that the kernel may still refer to when its owner lets go of it. No callback comes
/// after `close`, and the back end frees the object when it can.
class Registration {
 public:
  struct Close {
    void operator()(Registration* registration) const { registration->close(); }
  };
  virtual ~Registration() = default;

 private:
  virtual void close() = 0;
};

/// A connected stream socket.
class Socket : public Registration {
 public:
  class Handler {
   public:
    /// The handler shares what it wants to keep of the slice.
    virtual void on_receive(mt_slice bytes) = 0;
    /// Nothing more will be received. `error` is 0 for an orderly end.
    virtual void on_receive_end(int error) = 0;
    /// Some of `output` has gone. After an error, all of it has been dropped.
    virtual void on_sent(size_t bytes, int error) = 0;

   protected:
    ~Handler() = default;
  };

  /// Starts or stops receiving. Bytes that were on their way still arrive after a stop.
  virtual void set_receiving(bool receiving) = 0;

  /// Starts sending `output`, and goes on until it is empty. `on_sent` may be called at once.
  virtual void flush() = 0;

  int descriptor() const { return descriptor_.get(); }

  /// What has yet to be sent. Its owner only appends to it.
  Buffer output;

 protected:
  Socket(Descriptor descriptor, Handler& handler)
      : descriptor_(std::move(descriptor)), handler_(&handler) {}

  Descriptor descriptor_;
  Handler* handler_;  ///< Null once closed.
};

using SocketPtr = std::unique_ptr<Socket, Registration::Close>;
using Watch = std::unique_ptr<Registration, Registration::Close>;

enum class Readiness { readable, writable };

class Backend {
 public:
  virtual ~Backend() = default;

  /// Takes over a non-blocking socket.
  virtual SocketPtr adopt(Descriptor socket, Socket::Handler& handler) = 0;

  /// Calls back in each turn in which the descriptor is ready. The watch must end before the
  /// descriptor is closed or adopted.
  virtual Watch watch(int descriptor, Readiness readiness, Callback on_ready) = 0;

  /// Submits what is queued, and waits for a completion or the timeout.
  virtual void wait(std::optional<Millis> timeout) = 0;

  /// Delivers the completions that `wait` found, calling `after_each` between them.
  virtual void dispatch(Callback after_each) = 0;
};

enum class BackendKind { io_uring, epoll };

std::unique_ptr<Backend> make_epoll_backend();

/// It serves the calling thread alone. Throws std::system_error if the kernel is older than 6.1 or
/// forbids io_uring.
std::unique_ptr<Backend> make_uring_backend();

}  // namespace mortise::io
