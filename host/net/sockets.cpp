#include "net/sockets.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "io/text.hpp"

namespace mortise::net {
namespace {

// The io_uring of a process that was just killed can hold its port for a moment.
constexpr std::chrono::milliseconds kBindPatience{500};
constexpr std::chrono::milliseconds kBindPause{25};

/// Every address that has been listened on, by port.
struct {
  std::mutex mutex;
  std::multimap<uint16_t, Address> addresses;
} own;

void note_own_address(const Address& address) {
  if (is_own_address(address) && !(address.ip() && address.ip()->is_any())) return;
  const std::scoped_lock lock(own.mutex);
  own.addresses.emplace(address.port(), address);
}

/// The kernel lets a socket be bound only to an address of this machine.
bool is_this_machine(const Ip& ip) {
  const Address any_port(ip, 0);
  RawAddress raw = any_port.raw();
  return bind(open_socket(any_port).get(), raw.get(), raw.size) == 0 || errno != EADDRNOTAVAIL;
}

void set_flag(const io::Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof(value));
}

/// Removes a socket file that nothing listens on, and never any other file.
void remove_if_stale(const Address& address) {
  struct stat status{};
  if (lstat(address.text().c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return;
  const io::Descriptor probe = open_socket(address);
  RawAddress raw = address.raw();
  if (connect(probe.get(), raw.get(), raw.size) != 0 && errno == ECONNREFUSED) {
    unlink(address.text().c_str());
  }
}

}  // namespace

io::Descriptor open_socket(const Address& address) {
  const int family = address.raw().storage.ss_family;
  io::Descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Accepted sockets inherit this from their listener.
  if (socket && address.ip()) set_flag(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

std::optional<Address> original_destination(int socket, const Address& local) {
  constexpr int kOriginalDestination = 80;  // SO_ORIGINAL_DST, the same in both families.
  if (!local.ip()) return std::nullopt;
  RawAddress raw;
  const int level = local.ip()->is_v4() ? SOL_IP : SOL_IPV6;
  if (getsockopt(socket, level, kOriginalDestination, raw.get(), &raw.size) != 0)
    return std::nullopt;
  Address original(raw);
  // Connection tracking also answers for connections that were not redirected.
  if (original.text() == local.text()) return std::nullopt;
  return original;
}

Keepalive::Keepalive(const config::Node& keepalive)
    : probes(static_cast<int>(keepalive["keepalive_probes"].integer())),
      idle_seconds(static_cast<int>(keepalive["keepalive_time"].integer())),
      interval_seconds(static_cast<int>(keepalive["keepalive_interval"].integer())) {}

void Keepalive::apply(int socket) const {
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
  for (const auto& [option, value] : {std::pair{TCP_KEEPCNT, probes},
                                      {TCP_KEEPIDLE, idle_seconds},
                                      {TCP_KEEPINTVL, interval_seconds}}) {
    if (value != 0) setsockopt(socket, IPPROTO_TCP, option, &value, sizeof(value));
  }
}

bool is_own_address(const Address& address) {
  const std::scoped_lock lock(own.mutex);
  const auto [first, last] = own.addresses.equal_range(address.port());
  return std::any_of(first, last, [&](const auto& entry) {
    const std::optional<Ip>& bound = entry.second.ip();
    if (!bound || !address.ip()) return entry.second.text() == address.text();
    if (address.ip()->is_any() || bound->bytes() == address.ip()->bytes()) return true;
    return bound->is_any() && is_this_machine(*address.ip());
  });
}

ListenAddress::ListenAddress(const config::Node& address)
    : place_(address),
      address_(address),
      ipv4_compat_(address["socket_address"]["ipv4_compat"].boolean()),
      pipe_mode_(address["pipe"]["mode"].integer()) {}

io::Descriptor ListenAddress::bind_socket(const Address& address, bool share_port) const {
  io::Descriptor socket = open_socket(address);
  io::check(socket.get(), "socket");
  if (const auto& ip = address.ip()) {
    set_flag(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    set_flag(socket, SOL_SOCKET, SO_REUSEPORT, share_port);
    if (!ip->is_v4()) set_flag(socket, IPPROTO_IPV6, IPV6_V6ONLY, !ipv4_compat_);
  } else {
    remove_if_stale(address);
  }
  RawAddress raw = address.raw();
  io::check(bind(socket.get(), raw.get(), raw.size), "bind");
  return socket;
}

// Without SO_REUSEPORT, which would quietly split the traffic with another proxy on the port.
io::Descriptor ListenAddress::claim() const {
  // A process that has just exited may hold the address a moment longer. So the first claims wait,
  // and later ones, which would stall the main thread, do not.
  static const auto patient_until = std::chrono::steady_clock::now() + kBindPatience;
  for (;;) {
    try {
      return bind_socket(address_, false);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::address_in_use ||
          std::chrono::steady_clock::now() >= patient_until)
        throw;
      std::this_thread::sleep_for(kBindPause);
    }
  }
}

std::vector<io::Descriptor> ListenAddress::listen(size_t count) const {
  try {
    std::vector<io::Descriptor> sockets;
    io::Descriptor first = claim();
    if (pipe_mode_ != 0) io::check(chmod(address_.text().c_str(), pipe_mode_), "chmod");
    const Address bound = Address::of_socket(first.get());  // With the port that 0 stood for.
    note_own_address(bound);
    const bool one_socket = !address_.ip() || count == 1;
    if (!one_socket) first = {};
    while (sockets.size() < count) {
      sockets.push_back(
          one_socket ? io::Descriptor(io::check(fcntl(first.get(), F_DUPFD_CLOEXEC, 0), "dup"))
                     : bind_socket(bound, true));
      io::check(::listen(sockets.back().get(), INT32_MAX), "listen");  // The kernel caps it.
    }
    return sockets;
  } catch (const std::system_error& error) {
    place_.fail(io::concat("cannot listen on ", address_.text(), ": ", error.code().message()));
  }
}

}  // namespace mortise::net
