#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugin/plugin_file.hpp"
#include "plugin/trial.hpp"

namespace mortise::plugin {

/// Where plugins are, and the program that tries them.
struct Locations {
  std::string shipped;             ///< Need not exist.
  std::vector<std::string> added;  ///< A plugin here replaces a shipped one of the same name.
  std::string program = "/proc/self/exe";
};

/// What the plugin directories hold now.
struct Scan {
  struct Found {
    PluginFile file;
    Declaration declaration;
    bool shipped;
  };
  struct Fault {
    std::string path;
    std::string plugin;  ///< The name that it declared or, failing that, its file's.
    std::string message;
  };

  std::map<std::string, Found> plugins;  ///< By name.
  std::vector<Fault> faults;
};

/// Reads the directories, and gives a trial to each file whose bytes are new. It blocks while it
/// does, so a running proxy keeps it off the main thread.
class Scanner {
 public:
  explicit Scanner(Locations locations) : locations_(std::move(locations)) {}

  const Locations& locations() const { return locations_; }

  /// Throws Refusal if a directory cannot be listed.
  Scan scan();

 private:
  Locations locations_;
  std::map<std::string, Declaration> passed_;  ///< By hash.
};

}  // namespace mortise::plugin
