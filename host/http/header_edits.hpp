#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortise/headers.hpp>

#include "config/string_matcher.hpp"
#include "http/observe/format.hpp"

namespace mortise::http {

/// A list of changes to headers, as routes and filters configure them.
class HeaderEdits {
 public:
  HeaderEdits() = default;

  /// From the `*_headers_to_remove` and `*_headers_to_add` of a route, virtual host or table.
  HeaderEdits(const config::Node& removals, const config::Node& additions);

  /// From a list of envoy.config.common.mutation_rules.v3.HeaderMutation.
  explicit HeaderEdits(const config::Node& mutations);

  /// `info` may be null.
  void apply(Headers headers, const StreamInfo* info) const {
    for (const Edit& edit : edits_) apply(edit, headers, info);
  }

 private:
  /// The first four are Envoy's HeaderAppendAction.
  enum class Action : uint8_t {
    append,
    add_if_absent,
    overwrite_or_add,
    overwrite_if_present,
    remove,
    remove_matching
  };

  struct Edit {
    Action action;
    std::string name;
    std::optional<Format> value;
    bool keep_empty = false;
    std::optional<config::StringMatcher> names;
  };

  void add_removal(const config::Node& name);
  void add_addition(const config::Node& option);
  static void apply(const Edit& edit, Headers headers, const StreamInfo* info);

  std::vector<Edit> edits_;
};

}  // namespace mortise::http
