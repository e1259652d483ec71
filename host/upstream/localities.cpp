#include "upstream/localities.hpp"

#include <algorithm>
#include <cmath>

#include "config/environment.hpp"

namespace mortise::upstream {
namespace {

/// One locality's members.
struct Zone {
  std::vector<uint32_t> fit;  ///< Those with the wanted standing.
  double fit_size = 0;        ///< Their number, or their weight.
  size_t count = 0;           ///< Of all that are not excluded.
  size_t listed = 0;          ///< Of all.
  double weight = 0;
};

using Zones = std::map<Locality, Zone>;

Locality own_locality() {
  const auto& node = config::environment;
  return {node.region, node.zone, node.sub_zone};
}

void scale_to_subset(const Roster& roster, uint32_t priority, Zones& zones) {
  std::map<Locality, double> sizes;
  for (const Member& member : roster.members) {
    if (member.priority == priority) ++sizes[*member.locality];
  }
  for (auto& [locality, zone] : zones) {
    zone.weight = std::round(zone.weight * static_cast<double>(zone.listed) / sizes[locality]);
  }
}

/// With no `standing`, every member is fit.
Zones sort_by_locality(const SelectorSource& source, std::span<const uint32_t> members,
                       std::optional<Standing> standing) {
  Zones zones;
  for (const uint32_t index : members) {
    const Member& member = source.roster.members[index];
    Zone& zone = zones[*member.locality];
    zone.weight = member.locality_weight;
    ++zone.listed;
    if (source.standings[index] != Standing::excluded) ++zone.count;
    if (standing && source.standings[index] != standing) continue;
    zone.fit.push_back(index);
    zone.fit_size += source.balancing.zones_by_weight ? member.weight : 1;
  }
  if (source.balancing.scales_locality_weights && !members.empty()) {
    scale_to_subset(source.roster, source.roster.members[members.front()].priority, zones);
  }
  return zones;
}

/// Drops the portions that get nothing, and makes the others add up to `total`.
void scale(std::vector<Portion>& portions, double total) {
  std::erase_if(portions, [](const Portion& one) { return one.members.empty() || one.share <= 0; });
  double sum = 0;
  for (const Portion& portion : portions) sum += portion.share;
  for (Portion& portion : portions) portion.share = portion.share / sum * total;
}

/// Hashing leaves the weights alone, so that a failure moves as few keys as it can. The order and
/// the arithmetic are Envoy's, because a ring depends on both.
std::vector<Portion> by_fixed_weight(Zones zones) {
  double total = 0;
  for (const auto& [locality, zone] : zones) total += zone.weight;
  const Locality here = own_locality();
  std::vector<Portion> portions;
  for (auto& [locality, zone] : zones) {
    if (zone.fit.empty() || zone.weight == 0) continue;
    portions.insert(locality == here ? portions.begin() : portions.end(),
                    {std::move(zone.fit), zone.weight / total});
  }
  return portions;
}

std::vector<Portion> by_weight(const SelectorSource& source, Zones zones) {
  if (source.balancing.balancer_table.uses_hash) return by_fixed_weight(std::move(zones));
  const double overprovisioning = source.roster.policy.overprovisioning_factor / 100.0;
  std::vector<Portion> portions;
  for (auto& [locality, zone] : zones) {
    if (zone.fit.empty()) continue;
    const double fitness = std::min(1.0, overprovisioning * static_cast<double>(zone.fit.size()) /
                                             static_cast<double>(zone.count));
    portions.push_back({std::move(zone.fit), zone.weight * fitness});
  }
  scale(portions, 1);
  return portions;
}

/// Keeps as much traffic in this proxy's zone as it can while every endpoint gets an equal load,
/// given that the other proxies do the same. Empty if zones cannot be followed.
std::vector<Portion> by_zone(const SelectorSource& source, Zones zones) {
  const Locality here = own_locality();
  const LocalZones& proxies = *source.local_zones;
  const uint32_t forced_from = source.balancing.forces_local_zone_from;
  if (zones.size() < 2 || !proxies.contains(here) || (proxies.size() < 2 && forced_from == 0))
    return {};

  double all_endpoints = 0;
  double all_proxies = 0;
  for (const auto& [locality, zone] : zones) all_endpoints += zone.fit_size;
  for (const auto& [locality, count] : proxies) all_proxies += static_cast<double>(count);
  auto demand = [&](const Locality& locality) {
    return proxies.contains(locality) && all_proxies != 0
               ? static_cast<double>(proxies.at(locality)) / all_proxies
               : 0;
  };

  Zone own = std::move(zones[here]);
  zones.erase(here);
  const double supply = own.fit_size / all_endpoints;
  if (!own.fit.empty() &&
      (supply >= demand(here) || (forced_from != 0 && own.fit.size() >= forced_from))) {
    return {{std::move(own.fit), 1, lb_zone_routing_all_directly}};
  }
  const double kept = own.fit.empty() ? 0 : supply / demand(here);
  std::vector<Portion> portions;
  for (auto& [locality, zone] : zones) {
    portions.push_back({std::move(zone.fit), zone.fit_size / all_endpoints - demand(locality),
                        lb_zone_routing_cross_zone});
  }
  scale(portions, 1 - kept);
  if (!portions.empty() && kept != 0)
    portions.push_back({std::move(own.fit), kept, lb_zone_routing_sampled});
  return portions;
}

}  // namespace

std::vector<Portion> share_out(const SelectorSource& source, std::span<const uint32_t> members,
                               Standing standing) {
  const Balancing& rules = source.balancing;
  Portion everyone{.share = 1};
  std::ranges::copy_if(members, std::back_inserter(everyone.members),
                       [&](uint32_t index) { return source.standings[index] == standing; });
  if (everyone.members.empty()) return {};

  std::vector<Portion> portions;
  if (rules.weighs_localities) {
    portions = by_weight(source, sort_by_locality(source, members, standing));
    if (!portions.empty()) return portions;
  } else if (source.local_zones && rules.may_route_by_zone && standing == Standing::healthy &&
             source.roster.members[members.front()].priority == 0 &&
             everyone.members.size() >= rules.least_for_zones) {
    portions = by_zone(source, sort_by_locality(source, members, standing));
    scale(portions, rules.zone_routed_share);
    if (!portions.empty()) everyone.share = 1 - rules.zone_routed_share;
  }
  portions.push_back(std::move(everyone));
  scale(portions, 1);
  return portions;
}

std::vector<Portion> share_out_in_panic(const SelectorSource& source,
                                        std::span<const uint32_t> members) {
  std::vector<Portion> portions;
  if (source.balancing.weighs_localities && source.balancing.balancer_table.uses_hash) {
    portions = by_fixed_weight(sort_by_locality(source, members, std::nullopt));
  }
  if (portions.empty()) portions.push_back({{members.begin(), members.end()}, 1});
  for (Portion& portion : portions) portion.counted_in = lb_healthy_panic;
  return portions;
}

}  // namespace mortise::upstream
