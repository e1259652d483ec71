#include <poll.h>

#include <algorithm>

#if defined(__SANITIZE_THREAD__)
// From sanitizer/linux_syscall_hooks.h, which GCC does not install.
extern "C" void __sanitizer_syscall_pre_impl_close(long descriptor);
#endif

#include "io/backend.hpp"
#include "io/crowd_meter.hpp"
#include "io/gather.hpp"
#include "io/ring.hpp"

namespace mortise::io {
namespace {

/// One request at a time to the kernel. Its address is the request's tag.
class Operation {
 public:
  virtual void on_completion(int result, uint32_t flags) = 0;
  bool in_flight = false;

 protected:
  ~Operation() = default;
};

class UringBackend final : public Backend {
 public:
  ~UringBackend() override {
    // The kernel must have finished with the closed objects' memory.
    do {
      wait(in_flight_ == 0 ? 0 : 10);
      dispatch(Callback::to<&UringBackend::nothing>(this));
    } while (in_flight_ != 0);
  }

  SocketPtr adopt(Descriptor socket, Socket::Handler& handler) override;
  Watch watch(int descriptor, Readiness readiness, Callback on_ready) override;

  // Going to sleep and being woken costs about as much as a small request. So under a crowd the
  // loop
  // sleeps until several messages have come, or for a moment at most, rather than wake for each.
  void wait(std::optional<Millis> timeout) override {
    const unsigned sends = std::exchange(queued_sends, 0);  // Nearly all complete at once.
    if (timeout != 0 && crowd.is_crowded())
      return ring.submit_and_wait(sends + kBatch, kLongestBatchWait);
    ring.submit_and_wait(
        1, timeout ? std::optional(std::chrono::milliseconds(*timeout)) : std::nullopt);
  }

  void dispatch(Callback after_each) override {
    ring.for_each_completion([&](uint64_t tag, int result, uint32_t flags) {
      if (tag == 0) return;
      if ((flags & IORING_CQE_F_MORE) == 0) --in_flight_;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the tag back as a number.
      reinterpret_cast<Operation*>(tag)->on_completion(result, flags);
      after_each();
    });
  }

  /// Tags a submission that has been prepared.
  void start(io_uring_sqe* submission, Operation& operation) {
    io_uring_sqe_set_data(submission, &operation);
    operation.in_flight = true;
    ++in_flight_;
  }

  void cancel(Operation& operation) {
    if (!operation.in_flight) return;
    io_uring_sqe* submission = ring.next_submission();
    io_uring_prep_cancel(submission, &operation, 0);
    ignore_result(submission);
  }

  /// Through the ring, so that the number is not reused while a queued submission names it.
  void close(Descriptor descriptor) {
#if defined(__SANITIZE_THREAD__)
    // It cannot see the ring's work, and would take the number's next owner for a race.
    __sanitizer_syscall_pre_impl_close(descriptor.get());
#endif
    io_uring_sqe* submission = ring.next_submission();
    io_uring_prep_close(submission, descriptor.release());
    ignore_result(submission);
  }

  Ring ring;
  CrowdMeter crowd;
  unsigned queued_sends = 0;

 private:
  static constexpr unsigned kBatch = 16;
  static constexpr std::chrono::microseconds kLongestBatchWait{200};
  static void ignore_result(io_uring_sqe* submission) {
    io_uring_sqe_set_data(submission, nullptr);
    submission->flags |= IOSQE_CQE_SKIP_SUCCESS;
  }
  void nothing() {}

  size_t in_flight_ = 0;
};

// An operation stays `in_flight` while its completion is being handled, so that an object whose
// handler closes it is freed only afterwards.
//
// A socket usually has one multishot receive. That takes all that the kernel holds before a pause
// can stop it, so a socket that keeps filling blocks changes to single receives until it calms
// down.
class UringSocket final : public Socket {
 public:
  UringSocket(UringBackend& backend, Descriptor socket, Handler& handler)
      : Socket(std::move(socket), handler), backend_(backend) {}

  void set_receiving(bool receiving) override {
    if (receiving == receiving_) return;
    receiving_ = receiving;
    if (receiving) {
      start_receive();
    } else {
      backend_.cancel(receive_);
    }
  }

  void flush() override {
    if (send_.in_flight || output.empty()) return;
    io_uring_sqe* submission = backend_.ring.next_submission();
    if (output.count == 1) {
      io_uring_prep_send(submission, descriptor(), output.slices->data, output.size, MSG_NOSIGNAL);
    } else {
      gather_ = allocate_block(sizeof(Gather));
      const auto* gather = new (gather_->begin()) Gather(output);
      io_uring_prep_sendmsg(submission, descriptor(), gather->message(), MSG_NOSIGNAL);
    }
    backend_.start(submission, send_);
    ++backend_.queued_sends;
  }

 private:
  static constexpr uint64_t kFullReadsBeforeBulk = 4;

  template <auto Method>
  struct Step final : Operation {
    explicit Step(UringSocket& socket) : socket(socket) {}
    void on_completion(int result, uint32_t flags) override { (socket.*Method)(result, flags); }
    UringSocket& socket;
  };

  void start_receive() {
    if (!receiving_ || receive_.in_flight || ended_) return;
    io_uring_sqe* submission = backend_.ring.next_submission();
    if (more_waiting_ && in_bulk()) {
      bulk_block_ = allocate_block(kBulkBlock);
      io_uring_prep_recv(submission, descriptor(), bulk_block_->begin(), kBulkBlock, 0);
    } else {
      // The kernel picks the block when bytes arrive, so an idle socket holds none.
      io_uring_prep_recv(submission, descriptor(), nullptr, 0, 0);
      if (!in_bulk()) submission->ioprio |= IORING_RECV_MULTISHOT;
      submission->flags |= IOSQE_BUFFER_SELECT;
      submission->buf_group = Ring::kBufferGroup;
    }
    backend_.start(submission, receive_);
  }

  bool in_bulk() const { return full_reads_ >= kFullReadsBeforeBulk; }

  void deliver(mt_block* block, int result, uint32_t flags) {
    if (!handler_ || result <= 0) return;
    backend_.crowd.count(crowd_mark_);
    const auto size = static_cast<size_t>(result);
    if (size >= kRecordBlock) {
      const bool is_multishot = (flags & IORING_CQE_F_MORE) != 0;
      if (++full_reads_ == kFullReadsBeforeBulk && is_multishot) backend_.cancel(receive_);
    } else if (!in_bulk() || !more_waiting_) {
      full_reads_ = 0;
    }
    more_waiting_ = (flags & IORING_CQE_F_SOCK_NONEMPTY) != 0;
    handler_->on_receive({block->begin(), size, block});
  }

  void on_received(int result, uint32_t flags) {
    if (mt_block* own = std::exchange(bulk_block_, nullptr)) {
      deliver(own, result, flags);
      release(own);
    } else if ((flags & IORING_CQE_F_BUFFER) != 0) {
      const auto id = static_cast<uint16_t>(flags >> IORING_CQE_BUFFER_SHIFT);
      deliver(backend_.ring.block(id), result, flags);
      backend_.ring.provide(id);
    }
    if ((flags & IORING_CQE_F_MORE) != 0) return;

    ended_ = result <= 0 && result != -ENOBUFS && result != -ECANCELED;
    if (handler_ && ended_) handler_->on_receive_end(-result);
    receive_.in_flight = false;
    if (!handler_) return free_if_idle();
    start_receive();
  }

  void on_sent(int result, uint32_t /*flags*/) {
    if (gather_) release(std::exchange(gather_, nullptr));
    if (handler_ && result == -EAGAIN) return send_later();
    if (result == -ETIME) result = 0;
    if (result > 0) send_pause_.tv_nsec = 0;
    output.drain(result < 0 ? SIZE_MAX : result);
    if (handler_) handler_->on_sent(std::max(result, 0), std::max(-result, 0));
    send_.in_flight = false;
    if (!handler_) return free_if_idle();
    flush();
  }

  // Once the peer has closed its side, the ring takes that for readiness, tries in vain and gives
  // up. It cannot wait for room on such a socket, so we try again after a pause that grows.
  void send_later() {
    constexpr long long kShortestNs = 500'000;
    constexpr long long kLongestNs = 100'000'000;
    send_pause_.tv_nsec = std::clamp(send_pause_.tv_nsec * 2, kShortestNs, kLongestNs);
    io_uring_sqe* submission = backend_.ring.next_submission();
    io_uring_prep_timeout(submission, &send_pause_, 0, 0);
    backend_.start(submission, send_);
  }

  void close() override {
    handler_ = nullptr;
    backend_.cancel(receive_);
    backend_.cancel(send_);
    backend_.close(std::move(descriptor_));
    free_if_idle();
  }

  void free_if_idle() {
    if (!receive_.in_flight && !send_.in_flight) delete this;
  }

  UringBackend& backend_;
  Step<&UringSocket::on_received> receive_{*this};
  Step<&UringSocket::on_sent> send_{*this};
  mt_block* gather_ = nullptr;  ///< Holds the Gather of a send in flight.
  mt_block* bulk_block_ =
      nullptr;               ///< What a single receive in flight fills, unless the kernel picks.
  uint64_t full_reads_ = 0;  ///< In a row.
  __kernel_timespec send_pause_{};
  CrowdMeter::Mark crowd_mark_ = 0;
  bool more_waiting_ = false;
  bool receiving_ = false;
  bool ended_ = false;
};

class UringWatch final : public Registration, public Operation {
 public:
  UringWatch(UringBackend& backend, int descriptor, Readiness readiness, Callback on_ready)
      : backend_(backend), descriptor_(descriptor), readiness_(readiness), on_ready_(on_ready) {
    poll();
  }

  void on_completion(int /*result*/, uint32_t /*flags*/) override {
    in_flight = false;
    if (!closed_) on_ready_();
    if (closed_) {
      delete this;
    } else {
      poll();
    }
  }

 private:
  void poll() {
    io_uring_sqe* submission = backend_.ring.next_submission();
    io_uring_prep_poll_add(submission, descriptor_,
                           readiness_ == Readiness::readable ? POLLIN : POLLOUT);
    backend_.start(submission, *this);
  }

  void close() override {
    closed_ = true;
    backend_.cancel(*this);
  }

  UringBackend& backend_;
  int descriptor_;
  Readiness readiness_;
  Callback on_ready_;
  bool closed_ = false;
};

SocketPtr UringBackend::adopt(Descriptor socket, Socket::Handler& handler) {
  return SocketPtr(new UringSocket(*this, std::move(socket), handler));
}

Watch UringBackend::watch(int descriptor, Readiness readiness, Callback on_ready) {
  return Watch(new UringWatch(*this, descriptor, readiness, on_ready));
}

}  // namespace

std::unique_ptr<Backend> make_uring_backend() { return std::make_unique<UringBackend>(); }

}  // namespace mortise::io
