// Which peers are near this machine.
#pragma once

#include "net/address.hpp"

namespace mortise::net {

/// Loopback, RFC 1918, RFC 4193 or the shared range 100.64/10.
bool is_private(const Ip& ip);

bool is_link_local(const Ip& ip);

/// Whether `peer` is in the subnet of this machine's address `local`, as the interfaces stood when
/// this was first asked.
bool in_subnet_of(const Ip& local, const Ip& peer);

}  // namespace mortise::net
