#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "plugin/registry.hpp"
#include "plugin/scanner.hpp"

namespace mortise::plugin {

struct ReloadRequest {
  std::string name;    ///< Empty for all plugins.
  bool force = false;  ///< Also load bytes that have not changed.
  /// Nobody asked for it, so it acts only on files that have changed since the last reload. That
  /// keeps it from undoing a rollback.
  bool automatic = false;
};

struct ReloadReport {
  struct Change {
    std::string name;
    std::string action;  ///< "loaded", "reloaded", "rolled back" or "removed".
    uint64_t generation = 0;
    std::string version;
  };

  std::string summary() const;

  std::vector<Change> changed;
  std::vector<std::string> unchanged;
  std::vector<std::string> notes;
};

/// Decides what a reload or rollback changes, and runs one at a time.
///
/// Apart from `load_all`, its functions are for threads other than the main one. They do the slow
/// work there, hand the transaction to the main thread, and return when every worker has swapped.
/// They throw Refusal.
class Reloader {
 public:
  Reloader(Registry& registry, io::Workers& workers, Locations locations);

  const Locations& locations() const { return scanner_.locations(); }

  /// [main] Loads every plugin at start-up.
  void load_all();

  ReloadReport reload(const ReloadRequest& request);
  ReloadReport rollback(const std::string& name);
  Registry::Status status();

 private:
  void plan_load(const std::string& name, Scan::Found& found, const PluginStatus& plugin,
                 const ReloadRequest& request, ChangeSet& changes, ReloadReport& report) const;
  ReloadReport commit(const ChangeSet& changes, const Registry::Status& before,
                      ReloadReport report);

  Registry& registry_;
  io::Workers& workers_;
  std::shared_ptr<io::Mailbox> main_ = io::Loop::current().mailbox();
  std::mutex one_at_a_time_;
  Scanner scanner_;
  /// For each plugin's name, the hash of its file at the last reload that covered it.
  std::map<std::string, std::string> seen_;
};

}  // namespace mortise::plugin
