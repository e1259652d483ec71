#pragma once

#include "dns_cache.hpp"

namespace forward_proxy {

inline constexpr const char* kClusterName = "envoy.clusters.dynamic_forward_proxy";

/// Where the filter leaves its result in the stream's metadata. The cluster takes it from there
/// and not from the cache, so it outlasts a reload or an eviction between the two.
inline constexpr const char* kMetadataSpace = "mortise.dynamic_forward_proxy";
inline constexpr const char* kAddressKey = "address";

mt_factory cluster_factory();

}  // namespace forward_proxy
