#include "upstream/worker_cluster.hpp"

#include <algorithm>

#include "io/text.hpp"

namespace mortise::upstream {
namespace {

constexpr io::Millis kSweepInterval = 5000;
constexpr uint32_t kMostSubsetMisses = 64;
/// Requests can choose the SNI, so past this many an endpoint's oldest pool makes way.
constexpr size_t kMostPools = 64;

bool is_unused(const io::LocalRef<Pool>& pool) { return pool->references() == 1; }

void drain(std::span<const io::LocalRef<Pool>> pools) {
  for (const auto& pool : pools) pool->drain();
}

}  // namespace

WorkerCluster::~WorkerCluster() {
  release_cursors();
  for (const Pools& pools : pools_) drain(pools);
  if (!addresses_) return;
  for (const auto& [name, guest] : addresses_->guests) drain(guest.pools);
}

void WorkerCluster::release_cursors() {
  for (void* cursor : std::exchange(cursors_, {})) {
    const auto release = snapshot_->parts.plugins->balancing.balancer_table.release_cursor;
    if (cursor && release) release(cursor);
  }
}

void WorkerCluster::follow(Pool& pool) const {
  const Snapshot::Parts& parts = snapshot_->parts;
  pool.follow(parts.settings, parts.plugins->codecs,
              parts.plugins->balancing.balancer_table.counts_requests);
}

void WorkerCluster::carry_over(Pools& pools, const net::TlsContext* tls) {
  std::erase_if(pools, [&](const io::LocalRef<Pool>& pool) {
    const bool suits = pool->tls() == tls && pool->settings().protocol_signature ==
                                                 snapshot_->parts.settings->protocol_signature;
    if (suits) {
      follow(*pool);
    } else {
      pool->drain();
    }
    return !suits;
  });
}

void WorkerCluster::update(std::shared_ptr<const Snapshot> snapshot) {
  struct Used {
    Pools pools;
    Standing standing;
  };
  release_cursors();
  std::unordered_map<const Endpoint*, Used> used;
  for (size_t i = 0; i < pools_.size(); ++i) {
    if (pools_[i].empty()) continue;
    used[snapshot_->parts.roster->members[i].endpoint.get()] = {std::move(pools_[i]),
                                                                snapshot_->parts.standings[i]};
  }
  pools_.clear();
  snapshot_ = std::move(snapshot);
  const Snapshot::Parts& parts = snapshot_->parts;

  for (size_t i = 0; i < parts.standings.size() && !used.empty(); ++i) {
    auto kept = used.extract(parts.roster->members[i].endpoint.get());
    if (kept.empty()) continue;
    Pools& pools = *member(i).pools = std::move(kept.mapped().pools);
    carry_over(pools, parts.roster->members[i].tls.get());
    if (parts.standings[i] != Standing::unhealthy || kept.mapped().standing == Standing::unhealthy)
      continue;
    for (const auto& pool : pools) {
      // As in Envoy, HTTP requests that are under way may finish.
      if (parts.settings->closes_unhealthy_connections && pool->key().wire == Wire::bytes)
        pool->abort_links("the endpoint is unhealthy");
      pool->wind_down_links();
    }
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [endpoint, gone] : used) drain(gone.pools);

  if (!addresses_) return;
  addresses_->members.clear();
  for (auto& [name, guest] : addresses_->guests) {
    guest.member.tls = parts.tls;
    carry_over(guest.pools, parts.tls.get());
  }
}

mt_pick WorkerCluster::pick(const mt_pick_request& request, const Selector::Priorities& avoided) {
  const ClusterPlugins& plugins = *snapshot_->parts.plugins;
  const mt_load_balancer& balancer = plugins.balancing.balancer_table;
  if (balancer.defers_to_cluster) {
    const mt_pick provided =
        plugins.type->vtable<mt_cluster_type>().pick(plugins.type->config(), &request);
    return provided.kind == MT_PICK_ENDPOINT ? mt_pick{} : provided;
  }

  // Steps of the golden ratio cover a range more evenly than random numbers do.
  spread_ += 0x9e3779b97f4a7c15;
  const uint64_t roll = balancer.uses_hash || !request.has_hash ? request.hash : io::random_bits();
  for (uint32_t misses = 0; misses < kMostSubsetMisses; ++misses) {
    const Selector* selector = snapshot_->selector(request, misses);
    if (selector == nullptr) break;
    const Selector::Choice choice =
        avoided.none() ? selector->choose(roll, spread_) : selector->choose(roll, spread_, avoided);
    if (choice.counted_in) snapshot_->parts.settings->stats[*choice.counted_in].add();
    if (choice.group == nullptr) continue;

    if (cursors_.empty()) cursors_.resize(snapshot_->group_count());
    void*& cursor = cursors_[choice.group->number];
    if (cursor == nullptr) cursor = choice.group->create_cursor();
    mt_pick picked = balancer.pick(cursor, &request);
    if (picked.kind != MT_PICK_ENDPOINT) return picked;
    if (picked.index >= choice.group->members.size()) break;
    picked.index = choice.group->members[picked.index];
    return picked;
  }
  return {};
}

WorkerCluster::Place WorkerCluster::member(size_t index) {
  const std::vector<Member>& members = snapshot_->parts.roster->members;
  if (pools_.empty()) pools_.resize(members.size());
  return {&members[index], &pools_[index]};
}

WorkerCluster::Place WorkerCluster::at_address(const net::Address& address,
                                               std::string_view hostname) {
  if (!addresses_) addresses_ = std::make_unique<Addresses>(*this);
  const std::vector<Member>& members = snapshot_->parts.roster->members;
  if (addresses_->members.empty()) {
    for (size_t i = 0; i < members.size(); ++i)
      addresses_->members[members[i].endpoint->address.text()] = i;
  }
  const auto known = addresses_->members.find(address.text());
  if (known != addresses_->members.end() && hostname.empty()) return member(known->second);

  Guest& guest = addresses_->guests[io::concat(address.text(), ' ', hostname)];
  if (!guest.member.endpoint)
    guest.member = {.endpoint = std::make_shared<Endpoint>(address, hostname),
                    .tls = snapshot_->parts.tls};
  if (!addresses_->sweeper.running()) addresses_->sweeper.start(kSweepInterval);
  return {&guest.member, &guest.pools};
}

void WorkerCluster::sweep() {
  std::erase_if(addresses_->guests, [](const auto& entry) {
    return std::ranges::all_of(entry.second.pools, is_unused);
  });
  if (!addresses_->guests.empty()) addresses_->sweeper.start(kSweepInterval);
}

Pool& WorkerCluster::pool(const Place& place, const Pool::Key& key) {
  Pools& pools = *place.pools;
  for (const auto& pool : pools) {
    if (pool->key() == key) return *pool;
  }
  if (pools.size() >= kMostPools) {
    pools.front()->drain();
    pools.erase(pools.begin());
  }
  Pool& pool = *pools.emplace_back(io::make_local<Pool>(*place.member, key));
  follow(pool);
  all_pools_.push_back(pool);
  return pool;
}

}  // namespace mortise::upstream
