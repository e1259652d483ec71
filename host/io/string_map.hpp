#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace mortise::io {

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

/// A hash table that can be searched with a string_view.
template <typename T>
using StringMap = std::unordered_map<std::string, T, StringHash, std::equal_to<>>;

}  // namespace mortise::io
