#pragma once

#include <algorithm>
#include <cstring>

namespace mortise::plugin {

/// A plugin's sized struct as this host knows the type: fields that the plugin's headers did not
/// have are zero.
template <typename T>
T read_sized(const T* theirs) {
  if (theirs->size >= sizeof(T)) return *theirs;
  T ours{};
  std::memcpy(&ours, theirs, theirs->size);
  return ours;
}

}  // namespace mortise::plugin
