#include "upstream/destination_guard.hpp"

#include <algorithm>

#include "net/local_networks.hpp"
#include "net/sockets.hpp"

namespace mortise::upstream {

std::string_view DestinationGuard::refusal(const net::Address& address) const {
  const std::optional<net::Ip>& ip = address.ip();
  if (!ip) return "it is not an IP address";
  if (net::is_own_address(address)) return "it is this proxy's own";
  // A connection to the unspecified address reaches this machine.
  const bool is_near = ip->is_loopback() || ip->is_any() || net::is_link_local(*ip);
  if (!is_near ||
      std::ranges::any_of(allowed_, [&](const auto& range) { return range.contains(*ip); }))
    return "";
  return "it is a loopback or link-local address, and no --allow-destination covers it";
}

}  // namespace mortise::upstream
