// What the config says about resolving names.
#pragma once

#include <vector>

#include "io/timer_wheel.hpp"
#include "net/address.hpp"

namespace mortise::net {

/// Which servers are asked, and how.
struct ResolverOptions {
  /// From any message that has Envoy's resolver fields. Without them, it gives the bootstrap's.
  static ResolverOptions read(const config::Node& owner);
  static void set_default(const config::Node& bootstrap);

  std::vector<Address> servers;  ///< If there are none, the system's are used.
  bool servers_are_fallback = false;
  bool uses_tcp = false;
  bool searches = true;
  bool rotates = false;
  bool drops_unroutable = false;
  int timeout_ms = 5000;  ///< Of the first try.
  int tries = 4;
  int largest_datagram = 1232;
};

/// The DNS fields of a Cluster, a DnsCluster or a DnsCacheConfig.
class DnsRules {
 public:
  enum class Families : uint8_t { v4_only, v6_only, v4_preferred, v6_preferred, all };

  explicit DnsRules(const config::Node& message);

  /// How long to wait after an answer. `ttl` is that of its addresses, or 0 if it had none.
  io::Millis refresh_delay(io::Millis ttl) const;
  /// The same after a failure, which followed `earlier` others.
  io::Millis retry_delay(uint32_t earlier) const;

  ResolverOptions resolver;
  Families families;
  io::Millis deadline = 0;  ///< For a whole lookup; or 0.

 private:
  io::Millis refresh_;
  io::Millis jitter_;
  io::Millis shortest_ttl_ = 0;
  io::Millis first_retry_ = 0;  ///< If 0, failures do not back off.
  io::Millis longest_retry_ = 0;
  bool follows_ttl_;
};

}  // namespace mortise::net
