// envoy.load_balancing_policies.maglev: endpoints take turns to claim the slots of a table, each in
// an order of its own, and a request's hash is its slot.
#include <xxhash.h>

#include <mortise/consistent_hashing.hpp>

namespace {

bool is_prime(uint64_t number) {
  for (uint64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number >= 2;
}

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : hashing(mortise::Hashing::find(setup.config)),
        fewest(setup.stat_prefix + "maglev_lb.min_entries_per_host"),
        most(setup.stat_prefix + "maglev_lb.max_entries_per_host") {
    const mortise::Config field =
        mortise::policy_config(setup.config, "maglev_lb_config")["table_size"];
    size = field.integer(65537);
    if (!is_prime(size)) field.reject("must be a prime number");
  }

  mortise::Hashing hashing;
  uint64_t size;
  mortise::TableGauge fewest;
  mortise::TableGauge most;
};

/// An endpoint while the table is filled.
struct Claimant {
  std::string_view key;
  uint32_t index;
  double share;
  uint64_t slot;    ///< The next that it would like,
  uint64_t stride;  ///< and the way to the one after. The size is prime, so this reaches them all.
  double spent = 0;
  int64_t claimed = 0;
};

/// In the order of their keys, so that the table does not depend on the order of discovery.
std::vector<Claimant> line_up(const Settings& settings, mortise::Candidates candidates) {
  std::vector<Claimant> claimants;
  claimants.reserve(candidates.size());
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    const std::string_view key = settings.hashing.key_of(*candidates[i]->endpoint);
    claimants.push_back({.key = key,
                         .index = i,
                         .share = candidates[i]->share,
                         .slot = XXH64(key.data(), key.size(), 0) % settings.size,
                         .stride = XXH64(key.data(), key.size(), 1) % (settings.size - 1) + 1});
  }
  std::ranges::sort(claimants, {},
                    [](const Claimant& each) { return std::pair(each.key, each.index); });
  return claimants;
}

class Table {
 public:
  Table(Settings& settings, mortise::Candidates candidates)
      : hashing(settings.hashing), owners_(settings.size, kFree) {
    std::vector<Claimant> claimants = line_up(settings, candidates);
    // Each earns its share in every round, and a slot costs the largest share.
    const double price = std::ranges::max(claimants, {}, &Claimant::share).share;
    size_t free = owners_.size();
    for (uint32_t round = 1; free != 0; ++round) {
      for (Claimant& claimant : claimants) {
        if (free == 0 || round * claimant.share < claimant.spent) continue;
        claimant.spent += price;
        claim(claimant);
        --free;
      }
    }
    const auto [poorest, richest] = std::ranges::minmax(claimants, {}, &Claimant::claimed);
    settings.fewest.set(poorest.claimed);
    settings.most.set(richest.claimed);
  }

  size_t find(uint64_t hash, uint32_t repick) const {
    return owners_[(hash ^ -uint64_t{repick}) % owners_.size()];
  }

  const mortise::Hashing hashing;

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  void claim(Claimant& claimant) {
    while (owners_[claimant.slot] != kFree) {
      claimant.slot += claimant.stride;
      if (claimant.slot >= owners_.size()) claimant.slot -= owners_.size();
    }
    owners_[claimant.slot] = claimant.index;
    ++claimant.claimed;
  }

  std::vector<uint32_t> owners_;
};

constexpr const char* kName = "envoy.load_balancing_policies.maglev";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.maglev.v3.Maglev";

}  // namespace

MORTISE_PLUGIN(.name = "maglev", .version = MORTISE_VERSION,
               .factories = {
                   mortise::load_balancer<Settings, mortise::HashCursor<Table>, Table>(kName,
                                                                                       kType)})
