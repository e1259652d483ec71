#include "net/local_networks.hpp"

#include <algorithm>
#include <vector>

#include <Poco/Net/NetworkInterface.h>

namespace mortise::net {
namespace {

Cidr range(std::string_view network, unsigned length) {
  return {Ip::parse(network.substr(0, network.find('%'))).value_or(Ip()), length};
}

std::vector<Cidr> read_subnets() {
  using Poco::Net::NetworkInterface;
  std::vector<Cidr> subnets;
  try {
    for (const auto& [index, interface] : NetworkInterface::map()) {
      for (const auto& entry : interface.addressList()) {
        const unsigned length = entry.get<NetworkInterface::SUBNET_MASK>().prefixLength();
        if (length == 0) continue;
        subnets.push_back(range(entry.get<NetworkInterface::IP_ADDRESS>().toString(), length));
      }
    }
  } catch (const Poco::Exception&) {
    // A sandbox can forbid the question. Ignore that: no subnet is then trusted.
  }
  return subnets;
}

}  // namespace

bool is_private(const Ip& ip) {
  static const std::array ranges{range("10.0.0.0", 8), range("172.16.0.0", 12),
                                 range("192.168.0.0", 16), range("100.64.0.0", 10),
                                 range("fc00::", 7)};
  return ip.is_loopback() ||
         std::ranges::any_of(ranges, [&](const Cidr& known) { return known.contains(ip); });
}

bool is_link_local(const Ip& ip) {
  static const std::array ranges{range("169.254.0.0", 16), range("fe80::", 10)};
  return std::ranges::any_of(ranges, [&](const Cidr& known) { return known.contains(ip); });
}

bool in_subnet_of(const Ip& local, const Ip& peer) {
  static const std::vector<Cidr> subnets = read_subnets();
  return std::ranges::any_of(
      subnets, [&](const Cidr& subnet) { return subnet.contains(local) && subnet.contains(peer); });
}

}  // namespace mortise::net
