// envoy.load_balancing_policies.subset: narrows a cluster to the endpoints whose metadata the route
// asks for.
#include "partition.hpp"

namespace {

using subset::Criteria;
using subset::Fallback;
using subset::kNoSubset;
using subset::Partition;

/// Walks the subsets that a request may use, best first, past those that the host has tried.
class Search {
 public:
  Search(const Partition& partition, uint32_t misses)
      : partition_(partition), settings_(partition.settings), to_skip_(misses) {}

  size_t run(mt_metadata_fields fields) {
    const auto list = settings_.follows_fallback_list
                          ? subset::find_value(fields, Criteria::kFallbackList)
                          : std::nullopt;
    if (!list || !list->starts_with('[')) {
      consider(Criteria(fields));
      return chosen_;
    }
    for (subset::JsonItems entries(*list); const auto entry = entries.next();) {
      if (entry->starts_with('{')) consider(Criteria(fields, *entry));
      if (chosen_ != kNoSubset) break;
    }
    return chosen_;
  }

 private:
  void consider(const Criteria& criteria) {
    const subset::Selector* selector = settings_.selector_for(criteria);
    for (; selector != nullptr; selector = settings_.selector_with(selector->fallback_keys)) {
      // A subset that exists is final, even if none of its endpoints can be used.
      if (const size_t found = partition_.find(*selector, criteria); found != kNoSubset) {
        return offer(found, settings_.selected);
      }
      if (selector->fallback == Fallback::inherited) break;
      if (selector->fallback != Fallback::fewer_keys) {
        return offer(partition_.find(selector->fallback), settings_.fell_back);
      }
    }
    if (settings_.fallback == Fallback::none) return;
    offer(partition_.find(settings_.fallback), settings_.fell_back);
    if (settings_.any_in_panic) offer(partition_.find(Fallback::any_endpoint), settings_.panicked);
  }

  void offer(size_t subset, const mortise::Counter& counter) {
    if (subset == kNoSubset || chosen_ != kNoSubset || to_skip_-- != 0) return;
    chosen_ = subset;
    counter.add();
  }

  const Partition& partition_;
  const subset::Settings& settings_;
  uint32_t to_skip_;
  size_t chosen_ = kNoSubset;
};

void* create(void* settings, mt_endpoints endpoints, const mt_subset** subsets,
             size_t* count) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): abort, as the host does.
  auto* partition = new Partition(*static_cast<const subset::Settings*>(settings), endpoints);
  *subsets = partition->subsets().data();
  *count = partition->subsets().size();
  return partition;
}

void release(void* partition) noexcept { delete static_cast<Partition*>(partition); }

size_t choose(void* partition, const mt_pick_request* request, uint32_t misses) noexcept {
  return Search(*static_cast<const Partition*>(partition), misses).run(request->criteria);
}

constexpr mt_subsetter kSubsetter{sizeof(mt_subsetter), create, release, choose};

constexpr const char* kName = "envoy.load_balancing_policies.subset";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.subset.v3.Subset";

}  // namespace

MORTISE_PLUGIN(.name = "subset", .version = MORTISE_VERSION,
               .factories = {
                   mortise::factory<subset::Settings>(MT_SUBSETTER, kName, kType, &kSubsetter)})
