#include "upstream/selector.hpp"

#include <algorithm>
#include <numeric>

#include "io/random.hpp"
#include "upstream/localities.hpp"

namespace mortise::upstream {
namespace {

PriorityCensus take_census(const SelectorSource& source, std::span<const uint32_t> members) {
  const mt_assignment& policy = source.roster.policy;
  std::array<uint64_t, 4> counts{};  // By Standing, as is `sizes`.
  std::array<uint64_t, 4> sizes{};
  for (const uint32_t index : members) {
    const auto standing = static_cast<size_t>(source.standings[index]);
    ++counts[standing];
    sizes[standing] += policy.weighted_priority_health ? source.roster.members[index].weight : 1;
  }
  const uint64_t total = std::max<uint64_t>(sizes[0] + sizes[1] + sizes[2], 1);
  auto capacity = [&](uint64_t size) {
    return static_cast<uint32_t>(
        std::min<uint64_t>(100, policy.overprovisioning_factor * size / total));
  };
  return {counts[0] + counts[1] + counts[2], counts[0], counts[1], capacity(sizes[0]),
          capacity(sizes[1])};
}

/// A group in which each portion has its share, divided among its members by their weights.
const Group* make_group(const SelectorSource& source, std::span<const Portion> portions) {
  std::vector<uint32_t> members;
  std::vector<double> shares;
  for (const Portion& portion : portions) {
    double total = 0;
    for (const uint32_t index : portion.members) total += source.roster.members[index].weight;
    for (const uint32_t index : portion.members) {
      members.push_back(index);
      shares.push_back(source.roster.members[index].weight * portion.share / total);
    }
  }
  if (members.empty()) return nullptr;
  const auto number = static_cast<uint32_t>(source.groups.size());
  return source.groups
      .emplace_back(std::make_unique<Group>(source.roster, std::move(members), shares,
                                            source.balancing, number))
      .get();
}

std::vector<Selector::Choice> make_choices(const SelectorSource& source,
                                           std::span<const Portion> portions) {
  if (portions.empty()) return {};
  if (source.balancing.balancer_table.uses_hash)
    return {{make_group(source, portions), portions.front().counted_in}};
  std::vector<Selector::Choice> choices;
  double reached = 0;
  for (const Portion& portion : portions) {
    reached += portion.share;
    const Portion whole{portion.members, 1};
    const bool is_last = &portion == &portions.back() || reached >= 1;
    choices.push_back({make_group(source, {&whole, 1}), portion.counted_in,
                       is_last ? UINT64_MAX : static_cast<uint64_t>(reached * 0x1p64)});
  }
  return choices;
}

}  // namespace

Group::Group(const Roster& roster, std::vector<uint32_t> members, std::span<const double> shares,
             const Balancing& balancing, uint32_t number)
    : members(std::move(members)),
      number(number),
      balancing_(balancing),
      table_(balancing.balancer->config()) {
  candidates_.reserve(shares.size());
  pointers_.reserve(shares.size());
  for (const uint32_t index : this->members) {
    const Endpoint& endpoint = *roster.members[index].endpoint;
    candidates_.push_back({.size = sizeof(mt_candidate),
                           .endpoint = roster.endpoints().items[index],
                           .share = shares[candidates_.size()],
                           .since_ms = endpoint.health.since_ms,
                           .active_requests = endpoint.requests.address()});
    pointers_.push_back(&candidates_.back());
  }
  if (balancing.balancer_table.create_table)
    table_ = balancing.balancer_table.create_table(table_, view());
}

Group::~Group() {
  const mt_load_balancer& balancer = balancing_.balancer_table;
  if (balancer.create_table && balancer.release_table) balancer.release_table(table_);
}

void* Group::create_cursor() const {
  return balancing_.balancer_table.create_cursor(table_, view(), io::random_bits());
}

Selector::Selector(const SelectorSource& source, std::span<const uint32_t> members) {
  std::vector<std::vector<uint32_t>> by_priority;
  for (const uint32_t index : members) {
    const uint32_t priority = source.roster.members[index].priority;
    if (priority >= by_priority.size()) by_priority.resize(priority + 1);
    by_priority[priority].push_back(index);
  }
  for (const auto& priority : by_priority) census_.push_back(take_census(source, priority));
  loads_ = distribute(census_, source.balancing.panic_threshold);
  if (source.balancing.balancer_table.defers_to_cluster) return;

  tiers_.resize(by_priority.size());
  for (size_t i = 0; i < tiers_.size(); ++i) {
    if (!loads_[i].panic) {
      tiers_[i].healthy =
          make_choices(source, share_out(source, by_priority[i], Standing::healthy));
      // As in Envoy, keys stay on a priority's healthy endpoints while it has any.
      const bool keeps_keys =
          source.balancing.balancer_table.uses_hash && !tiers_[i].healthy.empty();
      tiers_[i].degraded =
          keeps_keys ? tiers_[i].healthy
                     : make_choices(source, share_out(source, by_priority[i], Standing::degraded));
    } else if (source.balancing.fails_in_panic) {
      tiers_[i].healthy = tiers_[i].degraded = {{nullptr, lb_healthy_panic}};
    } else {
      tiers_[i].healthy = tiers_[i].degraded =
          make_choices(source, share_out_in_panic(source, by_priority[i]));
    }
  }
}

Selector::Choice Selector::choose(std::span<const PriorityLoad> loads, uint64_t roll,
                                  uint64_t spread) const {
  roll %= 100;
  for (const bool healthy : {true, false}) {
    for (size_t i = 0; i < tiers_.size(); ++i) {
      const uint32_t load = healthy ? loads[i].healthy : loads[i].degraded;
      if (roll >= load) {
        roll -= load;
        continue;
      }
      const Choices& choices = healthy ? tiers_[i].healthy : tiers_[i].degraded;
      return choices.empty() ? Choice()
                             : *std::ranges::lower_bound(choices, spread, {}, &Choice::below);
    }
  }
  return {};
}

Selector::Choice Selector::choose(uint64_t roll, uint64_t spread, const Priorities& avoided) const {
  std::vector<PriorityCensus> rest = census_;
  bool any_left = false;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (avoided[i]) rest[i] = {};
    any_left = any_left || rest[i].healthy_capacity + rest[i].degraded_capacity != 0;
  }
  return any_left ? choose(distribute(rest, 0), roll, spread) : choose(roll, spread);
}

mt_capacity Selector::capacity() const {
  mt_capacity total{};
  for (const PriorityCensus& priority : census_) {
    total.healthy = std::min(total.healthy + priority.healthy_capacity, 100U);
    total.degraded = std::min(total.degraded + priority.degraded_capacity, 100U);
    total.endpoint_count += priority.count;
  }
  return total;
}

}  // namespace mortise::upstream
