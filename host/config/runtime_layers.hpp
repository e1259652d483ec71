#pragma once

#include "config/runtime.hpp"

namespace mortise::config {

/// A bootstrap's `layered_runtime`, on the main thread. Each change is published at once.
class RuntimeLayers {
 public:
  struct Layer {
    std::string name;
    RuntimeValues values;
    bool is_admin = false;
  };

  explicit RuntimeLayers(const Node& runtime);

  /// Sets keys in the admin layer; an empty value clears one. Returns false if there is no such
  /// layer.
  bool modify(const std::map<std::string, std::string>& changes);
  void replace(size_t index, RuntimeValues values);

  /// Later ones override earlier ones.
  const std::vector<Layer>& layers() const { return layers_; }
  size_t key_count() const { return key_count_; }

 private:
  void publish();

  std::vector<Layer> layers_;
  size_t key_count_ = 0;
};

}  // namespace mortise::config
