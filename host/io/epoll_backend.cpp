#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <vector>

#include "io/backend.hpp"
#include "io/gather.hpp"
#include "io/intrusive_list.hpp"

namespace mortise::io {
namespace {

/// What an epoll event points to.
class Subscriber {
 public:
  virtual void on_events(uint32_t events) = 0;

 protected:
  ~Subscriber() = default;
};

class EpollSocket;

class EpollBackend final : public Backend {
 public:
  ~EpollBackend() override { release(read_block_); }

  SocketPtr adopt(Descriptor socket, Socket::Handler& handler) override;
  Watch watch(int descriptor, Readiness readiness, Callback on_ready) override;
  void wait(std::optional<Millis> timeout) override;
  void dispatch(Callback after_each) override;

  /// Returns 0 or an errno value.
  int subscribe(int descriptor, uint32_t events, Subscriber& subscriber) {
    epoll_event event{.events = events, .data = {.ptr = &subscriber}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0 ? 0 : errno;
  }
  void unsubscribe(int descriptor) { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr); }

  /// Frees the object once no event of this turn can point to it.
  void bury(Registration* closed) { closed_.emplace_back(closed); }

  /// Gives a socket another read in the next turn, since no new edge will come for it.
  void read_later(Linked<EpollSocket>& socket) { unread_.push_back(socket); }

  /// A block that no buffer shares.
  mt_block* read_block() {
    if (read_block_->references > 1)
      release(std::exchange(read_block_, allocate_block(kBulkBlock)));
    return read_block_;
  }

 private:
  Descriptor epoll_{check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  std::array<epoll_event, 256> events_;
  size_t event_count_ = 0;
  List<EpollSocket> unread_;
  std::vector<std::unique_ptr<Registration>> closed_;
  mt_block* read_block_ = allocate_block(kBulkBlock);
};

/// Edge-triggered, so that pausing and resuming make no system call.
class EpollSocket final : public Socket, public Subscriber, public Linked<EpollSocket> {
 public:
  EpollSocket(EpollBackend& backend, Descriptor socket, Handler& handler)
      : Socket(std::move(socket), handler), backend_(backend) {
    broken_ = backend.subscribe(descriptor(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, *this);
    readable_ = broken_ != 0;
  }

  void set_receiving(bool receiving) override {
    receiving_ = receiving;
    if (receiving_ && readable_) backend_.read_later(*this);
  }

  void flush() override {
    if (!writable_ || output.empty()) return;
    int error = 0;
    size_t total = 0;
    while (writable_ && !output.empty()) {
      const ssize_t sent = output.count == 1
                               ? send(descriptor(), output.slices->data, output.size, MSG_NOSIGNAL)
                               : sendmsg(descriptor(), Gather(output).message(), MSG_NOSIGNAL);
      if (sent >= 0) {
        output.drain(sent);
        total += sent;
      } else if (errno == EAGAIN) {
        writable_ = false;
      } else {
        error = errno;
        output.clear();
      }
    }
    handler_->on_sent(total, error);
  }

  void on_events(uint32_t events) override {
    hung_up_ |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    readable_ |= hung_up_ || (events & EPOLLIN) != 0;
    read();
    if (handler_ && !writable_ && (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0) {
      writable_ = true;
      flush();
    }
  }

  /// Reads a few blocks at most, so that one sender cannot starve the others.
  void read() {
    for (int reads = 0; handler_ && receiving_ && readable_ && !ended_; ++reads) {
      if (reads == kReadsPerTurn) return backend_.read_later(*this);
      if (broken_ != 0) return end(broken_);
      mt_block* block = backend_.read_block();
      const ssize_t size = recv(descriptor(), block->begin(), block->capacity, 0);
      if (size == 0) return end(0);
      if (size < 0 && errno != EAGAIN) return end(errno);
      // A short read has emptied the socket, unless its end is waiting behind the data.
      readable_ = size > 0 && (static_cast<size_t>(size) == block->capacity || hung_up_);
      if (size > 0) handler_->on_receive({block->begin(), static_cast<size_t>(size), block});
    }
  }

 private:
  static constexpr int kReadsPerTurn = 4;

  void end(int error) {
    ended_ = true;
    handler_->on_receive_end(error);
  }

  void close() override {
    handler_ = nullptr;
    unlink();
    // Closing is not enough: a child process that is being spawned shares the socket for a moment.
    backend_.unsubscribe(descriptor());
    descriptor_ = {};
    backend_.bury(this);
  }

  EpollBackend& backend_;
  int broken_ = 0;  ///< Why epoll refused the socket.
  bool receiving_ = false;
  bool readable_ = false;
  bool writable_ = true;
  bool hung_up_ = false;
  bool ended_ = false;
};

class EpollWatch final : public Registration, public Subscriber {
 public:
  EpollWatch(EpollBackend& backend, int descriptor, Readiness readiness, Callback on_ready)
      : backend_(backend), descriptor_(descriptor), on_ready_(on_ready) {
    // If this fails for want of kernel memory, the owner's timeout ends the wait.
    backend.subscribe(descriptor, readiness == Readiness::readable ? EPOLLIN : EPOLLOUT, *this);
  }

  void on_events(uint32_t /*events*/) override {
    if (!closed_) on_ready_();
  }

 private:
  void close() override {
    closed_ = true;
    backend_.unsubscribe(descriptor_);
    backend_.bury(this);
  }

  EpollBackend& backend_;
  int descriptor_;
  Callback on_ready_;
  bool closed_ = false;
};

SocketPtr EpollBackend::adopt(Descriptor socket, Socket::Handler& handler) {
  return SocketPtr(new EpollSocket(*this, std::move(socket), handler));
}

Watch EpollBackend::watch(int descriptor, Readiness readiness, Callback on_ready) {
  return Watch(new EpollWatch(*this, descriptor, readiness, on_ready));
}

void EpollBackend::wait(std::optional<Millis> timeout) {
  closed_.clear();
  if (!unread_.empty()) timeout = 0;
  const int limit = timeout ? static_cast<int>(std::min<Millis>(*timeout, INT32_MAX)) : -1;
  const int count = epoll_wait(epoll_.get(), events_.data(), std::ssize(events_), limit);
  event_count_ = std::max(count, 0);
}

void EpollBackend::dispatch(Callback after_each) {
  List<EpollSocket> unread;
  while (EpollSocket* socket = unread_.pop_front()) unread.push_back(*socket);

  for (const epoll_event& event : std::span(events_).first(event_count_)) {
    static_cast<Subscriber*>(event.data.ptr)->on_events(event.events);
    after_each();
  }
  while (EpollSocket* socket = unread.pop_front()) {
    socket->read();
    after_each();
  }
}

}  // namespace

std::unique_ptr<Backend> make_epoll_backend() { return std::make_unique<EpollBackend>(); }

}  // namespace mortise::io
