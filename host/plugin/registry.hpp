#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/workers.hpp"
#include "plugin/builder.hpp"
#include "plugin/pin.hpp"

namespace mortise::plugin {

/// What a transaction is to do. The files have passed their trials.
struct ChangeSet {
  std::map<std::string, PluginFile> loads;  ///< By plugin name.
  std::vector<std::string> removals;
};

struct PluginStatus {
  struct Retired {
    GenerationRecord record;
    PinCount pins;
  };

  std::optional<GenerationRecord> active;  ///< None once the plugin has been removed.
  std::vector<Retired> retired;            ///< Draining or resident, oldest first.
  bool in_use = false;
};

/// The loaded plugins, and the config that uses them. Main thread only.
class Registry {
 public:
  /// Each pinned generation holds memory and a descriptor, so there is a limit.
  static constexpr size_t kMostLiveGenerations = 64;

  using Status = std::map<std::string, PluginStatus>;

  explicit Registry(io::Workers& workers) : workers_(workers) {}

  /// Builds the consumer, puts it into service, and keeps it current until it is destroyed.
  void add(Consumer& consumer);

  /// Builds a consumer whose config has changed, keeping the instances for what has not. Throws
  /// config::Error. The result, if it is called before any reload, puts the build into service.
  Consumer::Commit rebuild(Consumer& consumer);

  /// Applies all of the changes or, throwing Refusal, none. Workers then swap together.
  void apply(const ChangeSet& changes);

  /// The file that this plugin was last loaded from before its active generation.
  const PluginFile* previous_file(const std::string& name) const;

  /// Without the pins, which only the workers know.
  Status status();

  /// Asks the workers for their pins, and calls back on the main thread.
  void status_with_pins(std::function<void(Status)> done);

 private:
  struct History {
    std::vector<std::shared_ptr<const GenerationRecord>> generations;
    uint64_t last_number = 0;
    std::optional<PluginFile> previous;
  };

  GenerationPtr load(const std::string& name, const PluginFile& file);
  void remember(const GenerationPtr& generation);

  io::Workers& workers_;
  Catalog catalog_;
  std::map<std::string, History> histories_;
  io::List<Consumer> consumers_;
};

}  // namespace mortise::plugin
