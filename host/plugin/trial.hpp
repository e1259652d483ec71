// Trying plugins in a child process first, so that one that crashes or hangs while it loads takes
// only the child with it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/declaration.hpp"
#include "plugin/plugin_file.hpp"

namespace mortise::plugin {

struct TrialResult {
  std::string fault;  ///< Empty if the plugin loaded.
  Declaration declaration;
  bool unloads = false;  ///< Its image left the process afterwards.
};

/// The argument with which the mortise program acts as the child.
constexpr std::string_view kTrialArgument = "--plugin-trial";

/// One result for each file. `program` is the mortise program.
std::vector<TrialResult> try_plugins(const std::string& program,
                                     std::span<const PluginFile* const> files);

/// The child's whole work, once the services are provided. Returns its exit status.
int serve_trials(size_t file_count);

/// Whether the loader still has the image with this name.
bool is_mapped(const std::string& name);

}  // namespace mortise::plugin
