#pragma once

#include "admin/json.hpp"
#include "net/address.hpp"

namespace mortise::admin {

/// An envoy.config.core.v3.Address.
inline Json address_json(const net::Address& address) {
  Json json;
  if (address.ip()) {
    json["socket_address"] = {{"address", address.ip_text()}, {"port_value", address.port()}};
  } else {
    json["pipe"]["path"] = address.text();
  }
  return json;
}

}  // namespace mortise::admin
