// YAML, and so JSON, as plain syntax: no schema has been applied yet.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace mortise::config {

/// An alias shares the node that its anchor names.
struct Yaml {
  using Ptr = std::shared_ptr<const Yaml>;
  enum class Kind : uint8_t { null, scalar, sequence, mapping };

  struct Entry {
    std::string key;  ///< Empty in a sequence.
    uint32_t line;
    Ptr value;
  };

  const Entry* find(std::string_view key) const;

  Kind kind = Kind::null;
  bool quoted = false;  ///< The scalar is a string, whatever it looks like.
  uint32_t line = 1;
  std::string text;
  std::vector<Entry> entries;

  // With aliases expanded. These let a small file that expands hugely be refused at once.
  uint64_t weight = 1;
  uint32_t depth = 1;
};

/// Resolves aliases and `<<`, and drops keys tagged `!ignore`. Throws Error.
Yaml::Ptr parse_yaml(std::string_view text, const std::string& file);

}  // namespace mortise::config
