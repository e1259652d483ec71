// Hashing keys.
#pragma once

#include <cstdint>
#include <string_view>

namespace redis_proxy {

/// What is between the key's first braces or, if nothing is, the whole key.
std::string_view hash_tag(std::string_view key);

/// The key's slot in a Redis Cluster.
uint16_t slot_of(std::string_view key);

/// The hash that Envoy gives a balancer for this text, so that both pick the same node.
uint64_t balancer_hash(std::string_view text);

}  // namespace redis_proxy
