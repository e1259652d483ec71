// The relay on edge-triggered epoll: one recv and one send for each message, through one buffer.
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "relay.h"
#include "sockets.h"

namespace relay {
namespace {

// One direction of a pair of connections.
struct Flow {
  Fd source;
  int destination;
  bool source_hung_up = false;
  std::string backlog{};  // Read, but not yet taken by the destination. Reading waits for it.
};

// Sends what the socket takes and drops that from `bytes`. Returns false if the socket has failed.
bool send_some(int fd, std::string_view& bytes) {
  const ssize_t sent = send(fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN;
  bytes.remove_prefix(static_cast<size_t>(sent));
  return true;
}

class EpollRelay {
 public:
  explicit EpollRelay(const Options& options)
      : backend_port_(options.backend_port),
        epoll_(check(epoll_create1(0), "epoll_create1")),
        listener_(listen_on(options.listen_port)),
        buffer_(options.read_size) {
    watch(listener_.get(), EPOLLIN);
  }

  void turn() {
    std::array<epoll_event, 512> events;
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    if (count < 0 && errno == EINTR) return;
    bool client_waits = false;
    for (const epoll_event& event : std::span(events).first(check(count, "epoll_wait"))) {
      if (event.data.fd == listener_.get()) {
        client_waits = true;
      } else {
        on_ready(event.data.fd, event.events);
      }
    }
    // Last, so that no event of this batch can name a descriptor that has been reused.
    if (client_waits) accept_client();
  }

 private:
  void watch(int fd, uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = fd}};
    check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
  }

  void accept_client() {
    Fd client(check(accept(listener_.get(), nullptr, nullptr), "accept"));
    Fd backend = connect_to(backend_port_);
    const int client_fd = client.get();
    add_flow(std::move(client), backend.get());
    add_flow(std::move(backend), client_fd);
  }

  void add_flow(Fd source, int destination) {
    const int fd = source.get();
    watch(fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET);
    flows_.emplace(fd, Flow{.source = std::move(source), .destination = destination});
  }

  void on_ready(int fd, uint32_t events) {
    const auto found = flows_.find(fd);
    if (found == flows_.end()) return;
    Flow& outgoing = found->second;
    const int peer = outgoing.destination;
    Flow& incoming = flows_.at(peer);

    if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) outgoing.source_hung_up = true;
    bool open = true;
    if (events & ~uint32_t{EPOLLOUT}) open = pump(outgoing);
    if (open && !incoming.backlog.empty()) open = pump(incoming);
    if (!open) {
      flows_.erase(fd);
      flows_.erase(peer);
    }
  }

  // Copies until the source is empty or the destination full. Returns false when either has ended.
  bool pump(Flow& flow) {
    if (!flow.backlog.empty()) {
      std::string_view rest = flow.backlog;
      if (!send_some(flow.destination, rest)) return false;
      flow.backlog.erase(0, flow.backlog.size() - rest.size());
    }
    while (flow.backlog.empty()) {
      const ssize_t size = recv(flow.source.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
      if (size <= 0) return size < 0 && errno == EAGAIN;
      std::string_view bytes(buffer_.data(), static_cast<size_t>(size));
      const bool source_empty = bytes.size() < buffer_.size() && !flow.source_hung_up;
      if (!send_some(flow.destination, bytes)) return false;
      flow.backlog = bytes;
      if (source_empty) break;
    }
    return true;
  }

  uint16_t backend_port_;
  Fd epoll_;
  Fd listener_;
  std::vector<char> buffer_;
  std::unordered_map<int, Flow> flows_;  // By source descriptor.
};

}  // namespace

void run_on_epoll(const Options& options) {
  EpollRelay relay(options);
  for (;;) relay.turn();
}

}  // namespace relay
