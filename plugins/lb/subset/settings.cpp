#include "settings.hpp"

#include <algorithm>
#include <set>

namespace subset {
namespace {

Fallback read_fallback(const mortise::Config& field, Fallback if_unset) {
  const std::string name = field.string();
  if (name == "NO_FALLBACK") return Fallback::none;
  if (name == "ANY_ENDPOINT") return Fallback::any_endpoint;
  if (name == "DEFAULT_SUBSET") return Fallback::default_subset;
  return name == "KEYS_SUBSET" ? Fallback::fewer_keys : if_unset;
}

std::vector<std::string> read_keys(const mortise::Config& list) {
  std::set<std::string> keys;
  for (const mortise::Config& key : list.items()) keys.insert(key.string());
  return {keys.begin(), keys.end()};
}

Selector read_selector(const mortise::Config& config) {
  Selector selector{.keys = read_keys(config["keys"]),
                    .fallback_keys = read_keys(config["fallback_keys_subset"]),
                    .fallback = read_fallback(config["fallback_policy"], Fallback::inherited),
                    .single_host = config["single_host_per_subset"].boolean()};
  if ((selector.fallback == Fallback::fewer_keys) == selector.fallback_keys.empty()) {
    config.reject("fallback_keys_subset and the KEYS_SUBSET policy need each other");
  }
  if (selector.fallback == Fallback::fewer_keys &&
      (selector.keys == selector.fallback_keys ||
       !std::ranges::includes(selector.keys, selector.fallback_keys))) {
    config["fallback_keys_subset"].reject("must be some of the selector's keys, and not all");
  }
  return selector;
}

}  // namespace

Settings::Settings(const mortise::Setup& setup)
    : fallback(read_fallback(setup.config["fallback_policy"], Fallback::none)),
      default_subset(mortise::services.metadata->read_struct(setup.config["default_subset"].raw())),
      allows_redundant_keys(setup.config["allow_redundant_keys"].boolean()),
      any_in_panic(setup.config["panic_mode_any"].boolean()),
      list_as_any(setup.config["list_as_any"].boolean()),
      follows_fallback_list(setup.config["metadata_fallback_policy"].string() == "FALLBACK_LIST"),
      active(setup.stat_prefix + "lb_subsets_active"),
      selected(setup.stat_prefix + "lb_subsets_selected"),
      fell_back(setup.stat_prefix + "lb_subsets_fallback"),
      panicked(setup.stat_prefix + "lb_subsets_fallback_panic") {
  for (const mortise::Config& entry : setup.config["subset_selectors"].items()) {
    Selector selector = read_selector(entry);
    if (selector.keys.empty()) continue;
    const auto shorter = std::ranges::find_if(
        selectors, [&](const Selector& other) { return other.keys.size() < selector.keys.size(); });
    selectors.insert(shorter, std::move(selector));
  }
}

const Selector* Settings::selector_for(const Criteria& criteria) const {
  const size_t count = criteria.size();
  auto is_given = [&](const std::string& key) { return criteria[key].has_value(); };
  for (const Selector& selector : selectors) {
    if (!allows_redundant_keys && selector.keys.size() != count) continue;
    if (std::ranges::all_of(selector.keys, is_given)) return &selector;
  }
  return nullptr;
}

const Selector* Settings::selector_with(const std::vector<std::string>& keys) const {
  const auto found = std::ranges::find(selectors, keys, &Selector::keys);
  return found == selectors.end() ? nullptr : &*found;
}

bool Settings::uses(Fallback wanted) const {
  return fallback == wanted || std::ranges::count(selectors, wanted, &Selector::fallback) != 0;
}

}  // namespace subset
