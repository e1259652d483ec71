// The host's things as the JSON of Envoy's messages.
#pragma once

#include "xds/server.hpp"

namespace mortise::xds {

inline Json describe(const upstream::Locality& locality) {
  return {{"region", locality.region}, {"zone", locality.zone}, {"sub_zone", locality.sub_zone}};
}

inline Json describe(const net::Address& address) {
  const std::optional<net::Ip>& ip = address.ip();
  if (!ip) return {{"pipe", {{"path", address.text()}}}};
  return {{"socket_address", {{"address", ip->text()}, {"port_value", address.port()}}}};
}

}  // namespace mortise::xds
