#include "plugin/scanner.hpp"

#include <filesystem>

#include "io/text.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {
namespace {

void add_fault(Scan& scan, const std::string& path, std::string_view cause) {
  scan.faults.push_back({path, std::filesystem::path(path).stem(), io::concat(path, ": ", cause)});
}

void add_plugin(Scan& scan, Scan::Found found) {
  const std::string name = found.declaration.name;
  const auto rival = scan.plugins.find(name);
  if (rival == scan.plugins.end() || rival->second.shipped != found.shipped) {
    scan.plugins.insert_or_assign(name, std::move(found));
  } else if (rival->second.file.hash != found.file.hash) {
    scan.faults.push_back({found.file.path, name,
                           io::concat("name clash: ", rival->second.file.path, " and ",
                                      found.file.path, " are both the plugin ", io::quote(name))});
  }
}

}  // namespace

Scan Scanner::scan() {
  Scan scan;
  std::vector<Scan::Found> files;
  auto read_directory = [&](const std::string& directory, bool shipped) {
    for (const std::string& path : list_plugin_files(directory)) {
      try {
        files.push_back({.file = PluginFile::read(path), .shipped = shipped});
      } catch (const Refusal& refusal) {
        add_fault(scan, path, refusal.what());
      }
    }
  };
  if (std::filesystem::exists(locations_.shipped)) read_directory(locations_.shipped, true);
  for (const std::string& directory : locations_.added) read_directory(directory, false);

  std::map<std::string, Declaration> passed;
  std::vector<const PluginFile*> untried;
  for (const Scan::Found& found : files) {
    if (const auto known = passed_.find(found.file.hash); known != passed_.end()) {
      passed.insert(*known);
    } else {
      untried.push_back(&found.file);
    }
  }
  const std::vector<TrialResult> results = try_plugins(locations_.program, untried);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].fault.empty()) {
      passed[untried[i]->hash] = results[i].declaration;
    } else {
      add_fault(scan, untried[i]->path, results[i].fault);
    }
  }
  passed_ = std::move(passed);

  for (Scan::Found& found : files) {
    const auto known = passed_.find(found.file.hash);
    if (known == passed_.end()) continue;
    found.declaration = known->second;
    add_plugin(scan, std::move(found));
  }
  return scan;
}

}  // namespace mortise::plugin
