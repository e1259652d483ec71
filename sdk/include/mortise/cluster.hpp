// Cluster types in C++. See abi/cluster.h.
#pragma once

#include "plugin.hpp"

namespace mortise {

/// Envoy ignores these on a cluster that resolves no names, and control planes set them anyway.
inline void ignore_dns_fields(Config cluster) {
  for (const char* field :
       {"dns_failure_refresh_rate", "dns_jitter", "dns_lookup_family", "dns_refresh_rate",
        "dns_resolution_config", "dns_resolvers", "respect_dns_ttl", "typed_dns_resolver_config",
        "use_tcp_for_dns_lookups"}) {
    cluster[field].ignore();
  }
}

}  // namespace mortise
