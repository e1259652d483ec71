#pragma once

#include <span>

#include "settings.hpp"

namespace subset {

inline constexpr size_t kNoSubset = SIZE_MAX;

/// The subsets of one list of endpoints. None is empty.
class Partition {
 public:
  Partition(const Settings& settings, mt_endpoints endpoints);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition();

  std::span<const mt_subset> subsets() const { return views_; }

  /// These give an index into `subsets`, or kNoSubset. `criteria` has all of the selector's keys.
  size_t find(const Selector& selector, const Criteria& criteria) const;
  size_t find(Fallback fallback) const;

  const Settings& settings;

 private:
  using Members = std::vector<uint32_t>;
  using Values = std::vector<std::string_view>;  ///< One for each of a selector's keys.

  struct Entry {
    Values values;
    size_t subset;
  };

  Values values_of(mt_metadata_fields metadata, std::string_view key) const;
  std::vector<Values> combinations(mt_metadata_fields metadata, const Selector& selector) const;
  bool is_default(mt_metadata_fields metadata) const;
  void divide(const Selector& selector, std::span<const mt_metadata_fields> metadata);
  size_t add(Members members);

  std::vector<Members> members_;
  std::vector<mt_subset> views_;
  std::vector<std::vector<Entry>> entries_;  ///< For each selector, in the order of their values.
  int64_t selectable_ = 0;
  size_t everyone_ = kNoSubset;
  size_t default_ = kNoSubset;
};

}  // namespace subset
