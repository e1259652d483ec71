#include "upstream/snapshot.hpp"

#include <algorithm>
#include <numeric>

namespace mortise::upstream {

Snapshot::Snapshot(Parts all, const LocalZones* local_zones) : parts(std::move(all)) {
  const Balancing& balancing = parts.plugins->balancing;
  const SelectorSource source{*parts.roster, parts.standings, balancing, local_zones, groups_};
  std::vector<uint32_t> everyone(parts.standings.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  selectors_.emplace_back(source, everyone);
  if (!balancing.subsetter) return;

  const mt_subset* subsets = nullptr;
  size_t count = 0;
  partition_ = balancing.subsetter_table.create(balancing.subsetter->config(),
                                                parts.roster->endpoints(), &subsets, &count);
  for (const mt_subset& subset : std::span(subsets, count)) {
    std::vector<uint32_t> members(subset.members, subset.members + subset.count);
    std::erase_if(members, [&](uint32_t index) { return index >= everyone.size(); });
    selectors_.emplace_back(source, members);
  }
}

Snapshot::~Snapshot() {
  const mt_subsetter& subsetter = parts.plugins->balancing.subsetter_table;
  if (partition_ && subsetter.release) subsetter.release(partition_);
}

const Selector* Snapshot::selector(const mt_pick_request& request, uint32_t misses) const {
  const Balancing& balancing = parts.plugins->balancing;
  if (!balancing.subsetter) return misses == 0 ? &whole() : nullptr;
  const size_t subset = balancing.subsetter_table.choose(partition_, &request, misses);
  return subset < selectors_.size() - 1 ? &selectors_[subset + 1] : nullptr;
}

}  // namespace mortise::upstream
