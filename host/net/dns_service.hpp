#pragma once

#include "mortise/abi/dns.h"

namespace mortise::net {

extern const mt_dns_service kDnsService;

}  // namespace mortise::net
