#include "plugin/reloader.hpp"

#include <algorithm>
#include <filesystem>

#include "io/ask.hpp"
#include "io/log.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {
namespace {

[[noreturn]] void refuse_unknown(const std::string& name, const Registry::Status& status) {
  std::vector<std::string> names;
  for (const auto& [known, plugin] : status) names.push_back(known);
  throw Refusal(
      io::concat("there is no plugin named ", io::quote(name), io::suggestion(name, names)),
      Refusal::Kind::unknown_plugin);
}

/// A reload of one plugin is not held up by another's bad file.
void refuse_faults(const Scan& scan, const std::string& name, const std::string& loaded_file) {
  std::vector<std::string> messages;
  for (const Scan::Fault& fault : scan.faults) {
    if (name.empty() || fault.plugin == name || fault.path == loaded_file) {
      messages.push_back(fault.message);
    }
  }
  if (!messages.empty()) throw Refusal(io::join(messages, "; "));
}

void refuse_past_limit(const std::string& name, const PluginStatus& plugin) {
  std::vector<std::string> pins;
  for (const auto& [record, count] : plugin.retired) {
    if (record.state != GenerationRecord::State::loaded) continue;
    pins.push_back(io::concat("generation ", record.number, " by ", count.streams, " streams and ",
                              count.connections, " connections"));
  }
  if (pins.size() + 1 < Registry::kMostLiveGenerations) return;
  throw Refusal(
      io::concat(name, " has ", Registry::kMostLiveGenerations,
                 " live generations, which is the limit. Still pinned: ", io::join(pins, ", ")),
      Refusal::Kind::conflict);
}

}  // namespace

std::string ReloadReport::summary() const {
  std::vector<std::string> parts;
  parts.reserve(changed.size());
  for (const Change& change : changed) {
    parts.push_back(io::concat(change.action, ' ', change.name, ' ', change.version,
                               " (generation ", change.generation, ")"));
  }
  if (changed.empty() && notes.empty()) {
    return "nothing changed: the files are the ones that are loaded; `force` reloads them anyway";
  }
  if (changed.empty()) parts.emplace_back("nothing changed");
  parts.insert(parts.end(), notes.begin(), notes.end());
  return io::join(parts, "; ");
}

Reloader::Reloader(Registry& registry, io::Workers& workers, Locations locations)
    : registry_(registry), workers_(workers), scanner_(std::move(locations)) {}

void Reloader::load_all() {
  Scan scan = scanner_.scan();
  refuse_faults(scan, "", "");
  ChangeSet changes;
  for (auto& [name, found] : scan.plugins) {
    seen_[name] = found.file.hash;
    changes.loads[name] = std::move(found.file);
  }
  registry_.apply(changes);
}

Registry::Status Reloader::status() {
  return io::ask<Registry::Status>(*main_,
                                   [&](const auto& answer) { registry_.status_with_pins(answer); });
}

ReloadReport Reloader::reload(const ReloadRequest& request) {
  const std::scoped_lock lock(one_at_a_time_);
  Scan scan = scanner_.scan();
  Registry::Status before = status();
  const bool is_loaded = before.contains(request.name) && before[request.name].active;
  refuse_faults(scan, request.name, is_loaded ? before[request.name].active->file : "");
  for (const auto& [name, found] : scan.plugins) before.try_emplace(name);
  if (!request.name.empty() && !is_loaded && !scan.plugins.contains(request.name)) {
    refuse_unknown(request.name, before);
  }

  ChangeSet changes;
  ReloadReport report;
  auto seen = seen_;
  for (const auto& [name, plugin] : before) {
    if (!request.name.empty() && name != request.name) continue;
    seen.erase(name);
    if (const auto found = scan.plugins.find(name); found != scan.plugins.end()) {
      seen[name] = found->second.file.hash;
      plan_load(name, found->second, plugin, request, changes, report);
    } else if (plugin.in_use) {
      report.unchanged.push_back(name);
      report.notes.push_back(name + " has no file any more, but is in use and keeps serving");
    } else if (plugin.active) {
      changes.removals.push_back(name);
      report.changed.push_back(
          {name, "removed", plugin.active->number, plugin.active->declaration.version});
    }
  }
  report = commit(changes, before, std::move(report));
  seen_ = std::move(seen);
  return report;
}

void Reloader::plan_load(const std::string& name, Scan::Found& found, const PluginStatus& plugin,
                         const ReloadRequest& request, ChangeSet& changes,
                         ReloadReport& report) const {
  if (plugin.active && !request.force) {
    const bool is_as_seen = seen_.contains(name) && seen_.at(name) == found.file.hash;
    if (found.file.hash == plugin.active->hash || (request.automatic && is_as_seen)) {
      return report.unchanged.push_back(name);
    }
    const bool was_shipped = std::filesystem::path(plugin.active->file).parent_path() ==
                             std::filesystem::path(found.file.path).parent_path();
    if (found.shipped && !was_shipped && plugin.in_use) {
      report.notes.push_back(name + " has no file any more, but is in use and keeps serving; " +
                             "`force` goes back to the shipped one");
      return report.unchanged.push_back(name);
    }
  }
  report.changed.push_back({name, plugin.active ? "reloaded" : "loaded"});
  changes.loads[name] = std::move(found.file);
}

ReloadReport Reloader::rollback(const std::string& name) {
  const std::scoped_lock lock(one_at_a_time_);
  Registry::Status before = status();
  if (!before.contains(name) || !before[name].active) refuse_unknown(name, before);
  auto previous = io::ask<std::optional<PluginFile>>(*main_, [&](const auto& answer) {
    const PluginFile* file = registry_.previous_file(name);
    answer(file ? std::optional(*file) : std::nullopt);
  });
  if (!previous) {
    throw Refusal(name + " has no previous generation to return to", Refusal::Kind::conflict);
  }
  ChangeSet changes;
  changes.loads[name] = std::move(*previous);
  return commit(changes, before, {.changed = {{name, "rolled back"}}});
}

ReloadReport Reloader::commit(const ChangeSet& changes, const Registry::Status& before,
                              ReloadReport report) {
  if (report.changed.empty()) return report;
  for (const auto& [name, file] : changes.loads) refuse_past_limit(name, before.at(name));
  auto after = io::ask<Registry::Status>(*main_, [&](const auto& answer) {
    registry_.apply(changes);
    workers_.when_updated([this, answer] { answer(registry_.status()); });
  });
  for (ReloadReport::Change& change : report.changed) {
    if (const auto& active = after[change.name].active) {
      change.generation = active->number;
      change.version = active->declaration.version;
    }
  }
  io::log(MT_LOG_INFO, "plugins", report.summary());
  return report;
}

}  // namespace mortise::plugin
