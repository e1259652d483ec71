#include "net/acceptor.hpp"

#include <sys/resource.h>

#include <atomic>

#include "config/runtime.hpp"
#include "io/log.hpp"
#include "net/pressure.hpp"

namespace mortise::net {
namespace {

constexpr io::Millis kPauseWhenExhausted = 100;

/// A quarter of the process's descriptors are kept for upstreams, admin and files.
uint64_t connection_limit() {
  static const uint64_t limit = [] {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return descriptors.rlim_cur / 4 * 3;
  }();
  return limit;
}

/// Counts a connection for as long as it is open.
class Admission final : public Connection::Attachment {
 public:
  explicit Admission(stats::Group stats) : stats_(stats), active_(stats[downstream_cx_active]) {
    pressure.connections.fetch_add(1, std::memory_order_relaxed);
    stats_[downstream_cx_total].add();
  }
  ~Admission() override {
    pressure.connections.fetch_sub(1, std::memory_order_relaxed);
    stats_[downstream_cx_destroy].add();
    stats_[downstream_cx_length_ms].record(io::Loop::current().now() - opened_);
  }

 private:
  stats::Group stats_;
  stats::Presence active_;
  io::Millis opened_ = io::Loop::current().now();
};

}  // namespace

Acceptor::~Acceptor() {
  while (const Arrival* arrival = arrivals_.pop_front()) delete arrival;
}

void Acceptor::configure(std::shared_ptr<const ListenerConfig> config,
                         std::shared_ptr<const ListenerFilters> filters) {
  config_ = std::move(config);
  filters_ = plugin::pin(&plugin::PinCount::connections, std::move(filters));
}

void Acceptor::start(ListenSockets sockets) {
  if (sockets_ == sockets) return;
  watch_.reset();
  sockets_ = std::move(sockets);
  address_ = Address::of_socket(socket());
  watch();
}

void Acceptor::stop() {
  watch_.reset();
  // What the kernel has already accepted would be reset by the close.
  if (sockets_ && !paused_) accept_some();
  sockets_.reset();
}

void Acceptor::set_paused(bool paused) {
  paused_ = paused;
  watch_.reset();
  watch();
}

void Acceptor::watch() {
  if (!sockets_ || paused_) return;
  watch_ = io::Loop::current().backend().watch(socket(), io::Readiness::readable,
                                               io::Callback::to<&Acceptor::accept_some>(this));
}

void Acceptor::accept_some() {
  for (uint32_t i = 0; i < config_->accepts_per_turn; ++i) {
    RawAddress peer;
    io::Descriptor accepted(
        accept4(socket(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (accepted) {
      admit(std::move(accepted), peer);
    } else if (errno == EAGAIN) {
      return;
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      // The socket stays readable, so trying again at once would only spin.
      io::log(MT_LOG_WARNING, "listener", "cannot accept on ", address_.text(), ": ",
              io::error_text(errno));
      watch_.reset();
      return retry_timer_.start(kPauseWhenExhausted);
    }
  }
}

void Acceptor::admit(io::Descriptor socket, const RawAddress& peer) {
  uint64_t limit = connection_limit();
  if (!config_->bypasses_overload) {
    if (pressure.refuse_connections.applies())
      return config_->stats[downstream_cx_overload_reject].add();
    limit = std::min(limit, pressure.connection_limit.load(std::memory_order_relaxed));
  }
  if (pressure.connections.load(std::memory_order_relaxed) >= limit) {
    return config_->stats[downstream_global_cx_overflow].add();
  }
  if (const double most = config::runtime_number(config_->limit_key, -1);
      most >= 0 && static_cast<double>(config_->stats[downstream_cx_active].value()) >= most) {
    return config_->stats[downstream_cx_overflow].add();
  }
  auto info = io::make_local<ConnectionInfo>();
  info->id = next_connection_id();
  info->peer = Address(peer);
  const auto& bound = address_.ip();
  info->local = bound && bound->is_any() ? Address::of_socket(socket.get()) : address_;

  auto* arrival = new Arrival(std::move(socket), std::move(info), config_, filters_);
  arrivals_.push_back(*arrival);
  arrival->start(std::make_unique<Admission>(config_->stats));
}

}  // namespace mortise::net
