#include "net/dns_rules.hpp"

#include <algorithm>

#include "io/random.hpp"

namespace mortise::net {
namespace {

constexpr std::string_view kCares =
    "envoy.extensions.network.dns_resolver.cares.v3.CaresDnsResolverConfig";

/// No config or answer makes the proxy ask for a name more often than this.
constexpr io::Millis kShortestDelay = 50;

ResolverOptions& default_options() {
  static ResolverOptions options;
  return options;
}

std::vector<Address> read_servers(const config::Node& list) {
  std::vector<Address> servers;
  for (const config::Node& server : list.items()) {
    if (!servers.emplace_back(server).ip()) server.fail("a resolver needs an IP address");
  }
  return servers;
}

/// From a DnsResolutionConfig, or the fields that a CaresDnsResolverConfig has in common with it.
ResolverOptions read_common(const config::Node& config) {
  const config::Node flags = config["dns_resolver_options"];
  return {.servers = read_servers(config["resolvers"]),
          .uses_tcp = flags["use_tcp_for_dns_lookups"].boolean(),
          .searches = !flags["no_default_search_domain"].boolean()};
}

ResolverOptions read_cares(const config::Node& config) {
  config.expect_type(kCares);
  ResolverOptions options = read_common(config);
  options.servers_are_fallback = config["use_resolvers_as_fallback"].boolean();
  options.rotates = config["rotate_nameservers"].boolean();
  options.drops_unroutable = config["filter_unroutable_families"].boolean();
  options.timeout_ms =
      static_cast<int>(std::clamp<int64_t>(config["query_timeout_seconds"].integer(5), 1, 3600)) *
      1000;
  options.tries = static_cast<int>(std::min<int64_t>(config["query_tries"].integer(4), 100));
  options.largest_datagram =
      static_cast<int>(config["edns0_max_payload_size"].integer(options.largest_datagram));
  // These limit the reuse of a channel, and each lookup has one of its own.
  for (const char* field :
       {"udp_max_queries", "max_udp_channel_duration", "reinit_channel_on_timeout"})
    config[field].accept();
  return options;
}

DnsRules::Families read_families(const config::Node& node) {
  using enum DnsRules::Families;
  const std::string name = node.string();
  if (name == "V4_ONLY") return v4_only;
  if (name == "V6_ONLY") return v6_only;
  if (name == "V4_PREFERRED") return v4_preferred;
  return name == "ALL" ? all : v6_preferred;
}

}  // namespace

// Envoy takes the newest of the three forms that is set, and ignores the others.
ResolverOptions ResolverOptions::read(const config::Node& owner) {
  const config::Node oldest = owner["dns_resolvers"];
  const config::Node older = owner["dns_resolution_config"];
  const bool uses_tcp = owner["use_tcp_for_dns_lookups"].boolean();
  oldest.accept();
  older.accept();
  if (const config::Node typed = owner["typed_dns_resolver_config"]) {
    typed["name"];
    return read_cares(typed["typed_config"]);
  }
  if (older) return read_common(older);
  if (oldest.count() != 0) return {.servers = read_servers(oldest), .uses_tcp = uses_tcp};
  ResolverOptions options = default_options();
  options.uses_tcp = options.uses_tcp || uses_tcp;
  return options;
}

void ResolverOptions::set_default(const config::Node& bootstrap) {
  default_options() = {};
  default_options() = read(bootstrap);
}

DnsRules::DnsRules(const config::Node& message)
    : resolver(ResolverOptions::read(message)),
      families(read_families(message["dns_lookup_family"])),
      jitter_(message["dns_jitter"].milliseconds()) {
  const bool is_cache = message.message_type().ends_with(".DnsCacheConfig");
  refresh_ = message["dns_refresh_rate"].milliseconds(is_cache ? 60'000 : 5000);
  follows_ttl_ = is_cache || message["respect_dns_ttl"].boolean();
  if (is_cache) {
    shortest_ttl_ = message["dns_min_refresh_rate"].milliseconds(5000);
    deadline = message["dns_query_timeout"].milliseconds(5000);
  }
  const config::Node retry = message["dns_failure_refresh_rate"];
  first_retry_ = retry["base_interval"].milliseconds();
  longest_retry_ = retry["max_interval"].milliseconds(first_retry_ * 10);
  if (longest_retry_ < first_retry_)
    retry.fail("max_interval must not be shorter than base_interval");
}

io::Millis DnsRules::refresh_delay(io::Millis ttl) const {
  const io::Millis delay = follows_ttl_ && ttl != 0 ? std::max(ttl, shortest_ttl_) : refresh_;
  return std::max(delay, kShortestDelay) + io::random_below(jitter_);
}

io::Millis DnsRules::retry_delay(uint32_t earlier) const {
  if (first_retry_ == 0) return refresh_delay(0);
  io::Millis bound = first_retry_;
  for (; earlier != 0 && bound < longest_retry_; --earlier)
    bound = std::min(bound * 2, longest_retry_);
  return std::max(io::random_below(bound), kShortestDelay);
}

}  // namespace mortise::net
