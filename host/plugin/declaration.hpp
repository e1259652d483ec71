#pragma once

#include <string>
#include <vector>

#include <mortise/abi/plugin.h>

namespace mortise::plugin {

/// What a plugin says about itself, in the host's own memory.
struct Declaration {
  struct Factory {
    std::string interface;
    std::string name;
    std::string type_url;  ///< Or empty.
  };

  std::string name;
  std::string version;
  std::vector<Factory> factories;
};

/// The checked result of a plugin's entry point. The hooks point into its image.
struct Entry {
  /// `symbol` is the address of mortise_plugin, or null. Throws Refusal.
  static Entry call(void* symbol);

  Declaration declaration;
  mt_plugin plugin;
  std::vector<mt_factory> factories;  ///< In the declaration's order.
};

/// One generation's mt_host.
class HostHandle : public mt_host {
 public:
  HostHandle(const std::string& plugin_name, uint64_t number);

 private:
  std::string log_source_;
};

}  // namespace mortise::plugin
