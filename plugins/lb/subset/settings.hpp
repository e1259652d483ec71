#pragma once

#include <mortise/plugin.hpp>

#include "criteria.hpp"

namespace subset {

enum class Fallback : uint8_t { inherited, none, any_endpoint, default_subset, fewer_keys };

/// Keys whose every combination of values is a subset.
struct Selector {
  std::vector<std::string> keys;  ///< Sorted, as are `fallback_keys`.
  std::vector<std::string> fallback_keys;
  Fallback fallback;
  bool single_host;
};

/// A Subset or an LbSubsetConfig, which have the same fields.
struct Settings {
  explicit Settings(const mortise::Setup& setup);

  /// Each returns null if there is none.
  const Selector* selector_for(const Criteria& criteria) const;
  const Selector* selector_with(const std::vector<std::string>& keys) const;

  bool uses(Fallback wanted) const;

  std::vector<Selector> selectors;  ///< Those with the most keys first.
  Fallback fallback;
  mt_metadata_fields default_subset;
  bool allows_redundant_keys;
  bool any_in_panic;
  bool list_as_any;
  bool follows_fallback_list;

  mortise::Gauge active;
  mortise::Counter selected;
  mortise::Counter fell_back;
  mortise::Counter panicked;
};

}  // namespace subset
