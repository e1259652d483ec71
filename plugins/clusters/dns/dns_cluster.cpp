// STRICT_DNS, LOGICAL_DNS and DnsCluster: clusters whose endpoints are found by name.
#include <algorithm>
#include <deque>

#include <mortise/discovery.hpp>
#include <mortise/host_port.hpp>

namespace {

using mortise::Config;
using mortise::HostPort;
using mortise::services;
using mortise::str;
using mortise::view;

constexpr const char* kType = "type.googleapis.com/envoy.extensions.clusters.dns.v3.DnsCluster";

struct Settings {
  explicit Settings(const mortise::Setup& setup) : stats(setup.stat_prefix) {
    const Config cluster = setup.config;
    if (const Config own = cluster["cluster_type"]["typed_config"]) {
      mortise::ignore_dns_fields(cluster);
      dns = services.dns->compile(own.raw());
      is_logical = own["all_addresses_in_single_endpoint"].boolean();
    } else {
      dns = services.dns->compile(cluster.raw());
      is_logical = cluster["type"].string() == "LOGICAL_DNS" ||
                   cluster["cluster_type"]["name"].string() == "envoy.cluster.logical_dns";
    }
    const Config list = cluster["load_assignment"];
    assignment = services.cluster->read_assignment(list.raw(), /*allow_names=*/true);
    if (assignment == nullptr) return;
    if (is_logical && names().size() != 1)
      (list ? list : cluster).reject("a logical DNS cluster must have exactly one endpoint");
    for (const mt_endpoint* named : names()) {
      const std::optional<HostPort> address = HostPort::parse(view(named->address));
      if (!address || address->port == 0)
        list.reject("each endpoint of a DNS cluster needs a name or an IP address, and a port");
    }
  }

  std::span<const mt_endpoint* const> names() const {
    return {assignment->endpoints.items, assignment->endpoints.count};
  }

  mortise::UpdateStats stats;
  const mt_dns* dns;
  const mt_assignment* assignment;
  bool is_logical;
};

struct Place {
  auto operator<=>(const Place&) const = default;

  std::string address;
  std::string fallback;
};

class DnsDiscovery : public mortise::Discovery<Settings> {
 public:
  void on_start() {
    for (const mt_endpoint* named : settings().names()) {
      Target& target = targets_.emplace_back(
          Target{this, named, HostPort::parse(view(named->address)).value_or(HostPort{})});
      watch_name(*this, settings().dns, target.name.host, target);
    }
    unanswered_ = targets_.size();
    if (targets_.empty()) publish_all();
  }

 private:
  struct Target {
    void on_resolved(const mt_resolution& found) { discovery->update(*this, found); }
    std::string address_of(mt_str ip) const {
      return ip.size == 0 ? "" : HostPort{view(ip), name.port}.text();
    }

    DnsDiscovery* discovery;
    const mt_endpoint* named;
    HostPort name;
    std::vector<Place> places = {};
    bool answered = false;
  };

  static std::vector<Place> every_address(const Target& target, const mt_resolution& found) {
    const std::span ips(found.ips, found.count);
    const bool has_fallback =
        std::ranges::none_of(ips, [&](mt_str ip) { return mt_equal(ip, found.fallback_ip); });
    std::vector<Place> places;
    for (const mt_str ip : ips) {
      places.push_back(
          {target.address_of(ip), has_fallback ? target.address_of(found.fallback_ip) : ""});
    }
    std::ranges::sort(places);
    return places;
  }

  /// It stays put while its address is among the answers, so that a rotating answer costs neither
  /// connections nor health.
  static std::vector<Place> one_address(const Target& target, const mt_resolution& found) {
    const std::span ips(found.ips, found.count);
    auto is_current = [&](mt_str ip) {
      return !target.places.empty() && target.address_of(ip) == target.places.front().address;
    };
    if (ips.empty() || std::ranges::any_of(ips, is_current)) return target.places;
    const mt_str fallback =
        found.fallback_ip.size == 0 && ips.size() > 1 ? ips[1] : found.fallback_ip;
    return {{target.address_of(ips.front()), target.address_of(fallback)}};
  }

  void update(Target& target, const mt_resolution& found) {
    const mortise::UpdateStats& stats = settings().stats;
    const bool failed = found.failed || (settings().is_logical && found.count == 0);
    stats.attempts.add();
    (failed ? stats.failures : stats.successes).add();

    std::vector<Place> places =
        settings().is_logical ? one_address(target, found) : every_address(target, found);
    const bool changed = places != target.places;
    if (!failed && !changed) stats.unchanged.add();
    target.places = std::move(places);
    const bool is_first = !std::exchange(target.answered, true);
    if (is_first) --unanswered_;
    if (unanswered_ == 0 && (changed || is_first)) publish_all();
  }

  void publish_all() const {
    std::vector<mt_endpoint> endpoints;
    for (const Target& target : targets_) {
      for (const Place& place : target.places) {
        mt_endpoint& endpoint = endpoints.emplace_back(*target.named);
        endpoint.size = sizeof(endpoint);
        endpoint.address = str(place.address);
        if (!place.fallback.empty()) endpoint.fallback_address = str(place.fallback);
        if (endpoint.hostname.size == 0) endpoint.hostname = str(target.name.host);
      }
    }
    publish(*settings().assignment, endpoints);
  }

  std::deque<Target> targets_;
  size_t unanswered_ = 0;
};

constexpr mt_cluster_type kClusterType = mortise::cluster_type<DnsDiscovery>();

mt_factory factory(const char* name, const char* type_url = nullptr) {
  return mortise::factory<Settings>(MT_CLUSTER_TYPE, name, type_url, &kClusterType);
}

}  // namespace

MORTISE_PLUGIN(.name = "dns_cluster", .version = MORTISE_VERSION,
               .factories = {factory("envoy.cluster.strict_dns"),
                             factory("envoy.cluster.logical_dns"),
                             factory("envoy.cluster.dns", kType)})
