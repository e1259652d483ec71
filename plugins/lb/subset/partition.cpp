#include "partition.hpp"

#include <algorithm>
#include <map>

namespace subset {

Partition::Partition(const Settings& settings, mt_endpoints endpoints) : settings(settings) {
  std::vector<mt_metadata_fields> metadata;
  Members everyone;
  Members defaults;
  for (uint32_t i = 0; i < endpoints.count; ++i) {
    metadata.push_back(
        mortise::services.metadata->fields(endpoints.items[i]->metadata, mortise::str("envoy.lb")));
    everyone.push_back(i);
    if (is_default(metadata.back())) defaults.push_back(i);
  }
  for (const Selector& selector : settings.selectors) divide(selector, metadata);
  selectable_ = std::ssize(members_);
  settings.active.add(selectable_);

  if (settings.uses(Fallback::any_endpoint) || settings.any_in_panic) {
    everyone_ = add(std::move(everyone));
  }
  if (settings.uses(Fallback::default_subset)) default_ = add(std::move(defaults));
  for (const Members& members : members_) views_.push_back({members.data(), members.size()});
}

Partition::~Partition() { settings.active.add(-selectable_); }

Partition::Values Partition::values_of(mt_metadata_fields metadata, std::string_view key) const {
  const std::optional<std::string_view> value = find_value(metadata, key);
  if (!value) return {};
  if (!settings.list_as_any || !value->starts_with('[')) return {*value};
  Values values;
  for (JsonItems items(*value); const auto item = items.next();) values.push_back(*item);
  return values;
}

std::vector<Partition::Values> Partition::combinations(mt_metadata_fields metadata,
                                                       const Selector& selector) const {
  std::vector<Values> combinations(1);
  for (const std::string& key : selector.keys) {
    std::vector<Values> longer;
    for (const std::string_view value : values_of(metadata, key)) {
      for (const Values& start : combinations) longer.emplace_back(start).push_back(value);
    }
    combinations = std::move(longer);
  }
  return combinations;
}

bool Partition::is_default(mt_metadata_fields metadata) const {
  const std::span wanted(settings.default_subset.items, settings.default_subset.count);
  return std::ranges::all_of(wanted, [&](const mt_metadata_field& field) {
    const Values values = values_of(metadata, mortise::view(field.key));
    return std::ranges::find(values, mortise::view(field.json)) != values.end();
  });
}

void Partition::divide(const Selector& selector, std::span<const mt_metadata_fields> metadata) {
  std::map<Values, Members> found;
  for (uint32_t i = 0; i < metadata.size(); ++i) {
    for (Values& values : combinations(metadata[i], selector)) {
      Members& members = found[std::move(values)];
      if (members.empty() || (members.back() != i && !selector.single_host)) members.push_back(i);
    }
  }
  std::vector<Entry>& entries = entries_.emplace_back();
  for (auto& [values, members] : found) entries.push_back({values, add(std::move(members))});
}

size_t Partition::add(Members members) {
  if (members.empty()) return kNoSubset;
  members_.push_back(std::move(members));
  return members_.size() - 1;
}

size_t Partition::find(const Selector& selector, const Criteria& criteria) const {
  auto compare = [&](const Entry& entry) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < selector.keys.size(); ++i) {
      order = entry.values[i].compare(criteria[selector.keys[i]].value_or(""));
    }
    return order;
  };
  const std::vector<Entry>& entries = entries_[&selector - settings.selectors.data()];
  const auto found = std::ranges::lower_bound(entries, 0, {}, compare);
  return found != entries.end() && compare(*found) == 0 ? found->subset : kNoSubset;
}

size_t Partition::find(Fallback fallback) const {
  if (fallback == Fallback::any_endpoint) return everyone_;
  return fallback == Fallback::default_subset ? default_ : kNoSubset;
}

}  // namespace subset
