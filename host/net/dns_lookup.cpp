#include "net/dns_lookup.hpp"

#include <ares.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

#include "io/random.hpp"
#include "io/text.hpp"

namespace mortise::net {
namespace {

/// How long one family may keep the other's addresses waiting.
constexpr io::Millis kGrace = 1000;

Ip ip_of(const sockaddr* address) {
  if (address->sa_family == AF_INET)
    return Ip(reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  return Ip(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
}

bool is_routable(int family) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return true;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr && each->ifa_addr->sa_family == family && !(each->ifa_flags & IFF_LOOPBACK))
      return true;
  }
  return false;
}

/// The servers that a new channel took from the system.
std::vector<Address> system_servers(ares_channel channel) {
  ares_addr_port_node* first = nullptr;
  std::vector<Address> servers;
  if (ares_get_servers_ports(channel, &first) != ARES_SUCCESS) return servers;
  for (const ares_addr_port_node* each = first; each != nullptr; each = each->next) {
    in6_addr wide{};
    std::memcpy(&wide, &each->addr, sizeof(wide));
    servers.emplace_back(each->family == AF_INET ? Ip(each->addr.addr4) : Ip(wide),
                         each->udp_port == 0 ? 53 : each->udp_port);
  }
  ares_free_data(first);
  return servers;
}

}  // namespace

DnsLookup::DnsLookup(const DnsRules& rules, const std::string& name, io::Callback on_done)
    : options_(rules.resolver), deadline_(on_done), done_(on_done) {
  deadline_.start_unless_zero(rules.deadline);
  if (const int status = open_channel(); status != ARES_SUCCESS) {
    v4.error = v6.error = ares_strerror(status);
  } else {
    if (rules.families != DnsRules::Families::v6_only) ask<&DnsLookup::v4>(name, AF_INET);
    if (rules.families != DnsRules::Families::v4_only) ask<&DnsLookup::v6>(name, AF_INET6);
  }
  plan_next_step();
}

DnsLookup::~DnsLookup() {
  if (channel_) ares_destroy(channel_);
}

int DnsLookup::open_channel() {
  ares_options options{};
  options.flags = ARES_FLAG_EDNS | (options_.uses_tcp ? ARES_FLAG_USEVC : 0);
  options.timeout = options_.timeout_ms;
  options.tries = options_.tries;
  options.ednspsz = options_.largest_datagram;
  options.sock_state_cb_data = this;
  options.sock_state_cb = [](void* self, int descriptor, int readable, int writable) {
    static_cast<DnsLookup*>(self)->follow_socket(descriptor, readable != 0, writable != 0);
  };
  // An empty list of domains, since `ares_getaddrinfo` ignores ARES_FLAG_NOSEARCH in c-ares 1.18.
  const int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_EDNSPSZ |
                    ARES_OPT_SOCK_STATE_CB | (options_.searches ? 0 : ARES_OPT_DOMAINS);
  if (!options_.searches) options.flags |= ARES_FLAG_NOSEARCH;
  const int status = ares_init_options(&channel_, &options, given);
  return status == ARES_SUCCESS ? choose_servers() : status;
}

int DnsLookup::choose_servers() {
  std::vector<Address> servers = system_servers(channel_);
  // This is what c-ares puts in when the system names no server.
  const bool has_own = servers.size() != 1 || servers.front().text() != "127.0.0.1:53";
  if (!options_.servers.empty() && !(options_.servers_are_fallback && has_own)) {
    servers = options_.servers;
  } else if (!options_.rotates) {
    return ARES_SUCCESS;
  }
  if (options_.rotates)
    std::ranges::rotate(servers, servers.begin() + io::random_below(servers.size()));
  std::vector<std::string> texts(servers.size());
  std::ranges::transform(servers, texts.begin(), &Address::text);
  return ares_set_servers_ports_csv(channel_, io::join(texts, ",").c_str());
}

// Each family is asked for alone, because c-ares reports one's failure as the other's success.
template <DnsLookup::Answer DnsLookup::* Member>
void DnsLookup::ask(const std::string& name, int family) {
  if (options_.drops_unroutable && !is_routable(family)) return;
  (this->*Member).error = "no answer came in time";
  ++unanswered_;
  const ares_addrinfo_hints hints{.ai_flags = ARES_AI_NOSORT, .ai_family = family};
  auto answered = [](void* argument, int status, int /*timeouts*/, ares_addrinfo* found) {
    auto* self = static_cast<DnsLookup*>(argument);
    self->take(self->*Member, status, found);
    if (found) ares_freeaddrinfo(found);
  };
  ares_getaddrinfo(channel_, name.c_str(), nullptr, &hints, answered, this);
}

void DnsLookup::take(Answer& answer, int status, const ares_addrinfo* found) {
  --unanswered_;
  const bool is_definite =
      status == ARES_SUCCESS || status == ARES_ENODATA || status == ARES_ENOTFOUND;
  answer.error = is_definite ? "" : ares_strerror(status);
  for (const auto* node = found ? found->nodes : nullptr; node != nullptr; node = node->ai_next) {
    if ((node->ai_family == AF_INET) != (&answer == &v4)) continue;
    const io::Millis ttl = io::Millis{1000} * std::max(node->ai_ttl, 0);
    answer.ttl = answer.ips.empty() ? ttl : std::min(answer.ttl, ttl);
    std::string ip = ip_of(node->ai_addr).text();
    if (std::ranges::find(answer.ips, ip) == answer.ips.end()) answer.ips.push_back(std::move(ip));
  }
}

void DnsLookup::follow_socket(int descriptor, bool readable, bool writable) {
  Socket& socket = sockets_.try_emplace(descriptor, Socket{this, descriptor}).first->second;
  // A descriptor can have only one watch. No answer is due before its query has been written.
  socket.watch.reset();
  if (!readable && !writable) return;
  socket.watch = io::Loop::current().backend().watch(
      descriptor, writable ? io::Readiness::writable : io::Readiness::readable,
      io::Callback::to<&Socket::on_ready>(&socket));
}

void DnsLookup::Socket::on_ready() const { lookup->process(descriptor); }

void DnsLookup::on_tick() { process(ARES_SOCKET_BAD); }

void DnsLookup::process(int descriptor) {
  ares_process_fd(channel_, descriptor, descriptor);
  plan_next_step();
}

void DnsLookup::plan_next_step() {
  if (unanswered_ == 0) return done_.schedule();
  if ((!v4.ips.empty() || !v6.ips.empty()) && !std::exchange(in_grace_, true))
    deadline_.start(kGrace);
  timeval room{};
  if (const timeval* wait = ares_timeout(channel_, nullptr, &room))
    tick_.start(wait->tv_sec * 1000 + wait->tv_usec / 1000);
}

}  // namespace mortise::net
