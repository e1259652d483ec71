// The relay on io_uring: multishot receives into provided buffers, which are sent on uncopied.
#include <liburing.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "relay.h"
#include "sockets.h"

namespace relay {
namespace {

constexpr unsigned kQueueDepth = 2048;
constexpr size_t kMaxBuffers = 1024;  // A power of two, as the kernel requires of a buffer ring.
constexpr size_t kPoolBytes = size_t{8} << 20;  // A larger pool falls out of the CPU's cache.
constexpr size_t kMinBuffers = 8;
constexpr uint16_t kBufferGroup = 0;

enum class Operation : uint32_t { kAccept, kReceive, kSend };

struct Chunk {
  uint16_t buffer;
  int size;
};

// One direction of a pair of connections.
struct Flow {
  Fd source;
  int destination;
  bool receiving = true;
  std::deque<Chunk> queue{};  // The first is being sent: one send at a time keeps the order.

  bool finished() const { return !receiving && queue.empty(); }
};

int check_uring(int result, const char* call) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), call);
  return result;
}

// The kernel wants it page-aligned. It is never unmapped: the relay lasts as long as the process.
io_uring_buf_ring* map_buffer_ring() {
  void* memory = mmap(nullptr, kMaxBuffers * sizeof(io_uring_buf), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return static_cast<io_uring_buf_ring*>(memory);
}

class UringRelay {
 public:
  explicit UringRelay(const Options& options)
      : options_(options),
        listener_(listen_on(options.listen_port)),
        free_buffers_(std::clamp(kPoolBytes / options.read_size, kMinBuffers, kMaxBuffers)),
        pool_(free_buffers_ * options.read_size) {
    int result = io_uring_queue_init(kQueueDepth, &ring_,
                                     IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (result == -EINVAL) result = io_uring_queue_init(kQueueDepth, &ring_, 0);  // Before 6.1.
    check_uring(result, "io_uring_queue_init");

    io_uring_buf_reg registration{};
    registration.ring_addr = reinterpret_cast<uintptr_t>(buffer_ring_);
    registration.ring_entries = kMaxBuffers;
    registration.bgid = kBufferGroup;
    check_uring(io_uring_register_buf_ring(&ring_, &registration, 0), "register_buf_ring");
    for (size_t id = 0; id < free_buffers_; ++id) provide(static_cast<uint16_t>(id));
    start_accept();
  }

  void turn() {
    const int result = io_uring_submit_and_wait(&ring_, 1);
    if (result != -EINTR) check_uring(result, "io_uring_submit_and_wait");
    unsigned head = 0;
    unsigned count = 0;
    io_uring_cqe* completion = nullptr;
    io_uring_for_each_cqe(&ring_, head, completion) {
      dispatch(*completion);
      ++count;
    }
    io_uring_cq_advance(&ring_, count);

    if (free_buffers_ == 0) return;
    for (const int fd : stalled_) start_receive(fd);
    stalled_.clear();
  }

 private:
  char* buffer(uint16_t id) { return &pool_[id * options_.read_size]; }

  void provide(uint16_t id) {
    io_uring_buf_ring_add(buffer_ring_, buffer(id), static_cast<unsigned>(options_.read_size), id,
                          io_uring_buf_ring_mask(kMaxBuffers), 0);
    io_uring_buf_ring_advance(buffer_ring_, 1);
  }

  io_uring_sqe* next_submission() {
    if (io_uring_sq_space_left(&ring_) == 0) check_uring(io_uring_submit(&ring_), "submit");
    return io_uring_get_sqe(&ring_);
  }

  static void label(io_uring_sqe* submission, Operation operation, int fd) {
    submission->user_data = static_cast<uint64_t>(operation) << 32 | static_cast<uint32_t>(fd);
  }

  void start_accept() {
    io_uring_sqe* submission = next_submission();
    io_uring_prep_accept(submission, listener_.get(), nullptr, nullptr, 0);
    label(submission, Operation::kAccept, listener_.get());
  }

  void start_receive(int fd) {
    io_uring_sqe* submission = next_submission();
    io_uring_prep_recv_multishot(submission, fd, nullptr, 0, 0);
    submission->flags |= IOSQE_BUFFER_SELECT;
    submission->buf_group = kBufferGroup;
    label(submission, Operation::kReceive, fd);
  }

  void start_send(const Flow& flow) {
    const Chunk chunk = flow.queue.front();
    io_uring_sqe* submission = next_submission();
    io_uring_prep_send(submission, flow.destination, buffer(chunk.buffer),
                       static_cast<size_t>(chunk.size), MSG_WAITALL | MSG_NOSIGNAL);
    label(submission, Operation::kSend, flow.source.get());
  }

  void dispatch(const io_uring_cqe& completion) {
    const auto operation = static_cast<Operation>(completion.user_data >> 32);
    if (operation == Operation::kAccept) {
      on_accept(Fd(check_uring(completion.res, "accept")));
      return;
    }
    Flow& flow = flows_.at(static_cast<int>(completion.user_data));
    if (operation == Operation::kReceive) {
      on_receive(flow, completion);
    } else {
      on_sent(flow, completion.res);
    }
    if (flow.finished()) end_pair(flow);
  }

  void on_accept(Fd client) {
    Fd backend = connect_to(options_.backend_port);
    const int client_fd = client.get();
    add_flow(std::move(client), backend.get());
    add_flow(std::move(backend), client_fd);
    start_accept();
  }

  void add_flow(Fd source, int destination) {
    const int fd = source.get();
    flows_.emplace(fd, Flow{.source = std::move(source), .destination = destination});
    start_receive(fd);
  }

  void on_receive(Flow& flow, const io_uring_cqe& completion) {
    if (completion.res > 0) {
      --free_buffers_;
      const auto id = static_cast<uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
      flow.queue.push_back({.buffer = id, .size = completion.res});
      if (flow.queue.size() == 1) start_send(flow);
    }
    if (completion.flags & IORING_CQE_F_MORE) return;
    if (completion.res > 0 || completion.res == -ENOBUFS) {
      stalled_.push_back(flow.source.get());
    } else {
      flow.receiving = false;
    }
  }

  void on_sent(Flow& flow, int result) {
    const Chunk chunk = flow.queue.front();
    flow.queue.pop_front();
    provide(chunk.buffer);
    ++free_buffers_;
    // After a failure, the shutdown fails the remaining sends and so ends the pair.
    if (result != chunk.size) shutdown(flow.destination, SHUT_RDWR);
    if (!flow.queue.empty()) start_send(flow);
  }

  // Ends the opposite flow. The sockets close once the kernel holds no operation on either.
  void end_pair(const Flow& flow) {
    const int source = flow.source.get();
    const int destination = flow.destination;
    shutdown(destination, SHUT_RDWR);
    if (!flows_.at(destination).finished()) return;
    flows_.erase(source);
    flows_.erase(destination);
  }

  Options options_;
  Fd listener_;
  io_uring ring_{};
  io_uring_buf_ring* buffer_ring_ = map_buffer_ring();
  size_t free_buffers_;
  std::vector<char> pool_;
  std::unordered_map<int, Flow> flows_;  // By source descriptor.
  std::vector<int> stalled_;             // Sources whose receive stopped before their end.
};

}  // namespace

void run_on_uring(const Options& options) {
  UringRelay relay(options);
  for (;;) relay.turn();
}

}  // namespace relay
