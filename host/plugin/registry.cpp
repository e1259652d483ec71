#include "plugin/registry.hpp"

#include <algorithm>
#include <mutex>

#include "io/text.hpp"
#include "plugin/refusal.hpp"

namespace mortise::plugin {
namespace {

/// The files that replace what these instances were made from. Empty if nothing does.
std::vector<std::string> replacements(const Instances& instances, const Catalog& next) {
  std::vector<std::string> files;
  for (const auto& [key, instance] : instances) {
    const GenerationPtr successor = next.plugin(instance->generation().name());
    if (successor.get() == &instance->generation()) continue;
    const std::string& file = (successor ? *successor : instance->generation()).record()->file;

    const mt_factory& used = instance->factory();
    if (!next.by_name(used.interface, used.name) &&
        !(used.type_url && next.by_type(used.interface, config::type_name(used.type_url)))) {
      throw Refusal(io::concat(file, ": it drops the factory ", io::quote(used.name),
                               ", which the live config uses"));
    }
    if (std::ranges::count(files, file) == 0) files.push_back(file);
  }
  return files;
}

}  // namespace

void Registry::add(Consumer& consumer) {
  rebuild(consumer)();
  consumers_.push_back(consumer);
}

Consumer::Commit Registry::rebuild(Consumer& consumer) {
  Builder builder(catalog_, consumer.instances_);
  Consumer::Commit commit = consumer.prepare(builder);
  return [&consumer, commit = std::move(commit), instances = builder.take_instances()] {
    commit();
    consumer.instances_ = instances;
  };
}

GenerationPtr Registry::load(const std::string& name, const PluginFile& file) {
  const GenerationPtr current = catalog_.plugin(name);
  const auto history = histories_.find(name);
  const uint64_t number = history == histories_.end() ? 1 : history->second.last_number + 1;
  try {
    return std::make_shared<Generation>(file, number,
                                        current ? current->save_state() : std::nullopt);
  } catch (const Refusal& refusal) {
    throw Refusal(io::concat(file.path, ": ", refusal.what()));
  }
}

void Registry::apply(const ChangeSet& changes) {
  Catalog::Plugins plugins = catalog_.plugins();
  for (const std::string& name : changes.removals) plugins.erase(name);
  for (const auto& [name, file] : changes.loads) plugins[name] = load(name, file);
  Catalog next(std::move(plugins));

  struct Prepared {
    Consumer& consumer;
    Consumer::Commit commit;
    Instances instances;
  };
  std::vector<Prepared> prepared;
  for (Consumer& consumer : consumers_) {
    const std::vector<std::string> files = replacements(consumer.instances_, next);
    if (files.empty()) continue;
    Builder builder(next, consumer.instances_);
    try {
      Consumer::Commit commit = consumer.prepare(builder);
      prepared.push_back({consumer, std::move(commit), builder.take_instances()});
    } catch (const config::Error& error) {
      throw Refusal(
          io::concat(io::join(files, ", "), ": it refuses the live config: ", error.what()));
    }
  }

  for (const auto& [name, leaving] : catalog_.plugins()) {
    if (next.plugin(name) != leaving) histories_[name].previous = leaving->file();
  }
  for (const auto& [name, file] : changes.loads) remember(next.plugin(name));
  catalog_ = std::move(next);
  for (Prepared& entry : prepared) {
    entry.commit();
    entry.consumer.instances_ = std::move(entry.instances);
  }
}

void Registry::remember(const GenerationPtr& generation) {
  History& history = histories_[generation->name()];
  std::erase_if(history.generations, [](const auto& record) {
    return record->state == GenerationRecord::State::unloaded;
  });
  history.generations.push_back(generation->record());
  history.last_number = generation->record()->number;
}

const PluginFile* Registry::previous_file(const std::string& name) const {
  const auto found = histories_.find(name);
  return found != histories_.end() && found->second.previous ? &*found->second.previous : nullptr;
}

Registry::Status Registry::status() {
  Status status;
  for (const auto& [name, history] : histories_) {
    const GenerationPtr active = catalog_.plugin(name);
    for (const auto& record : history.generations) {
      if (active && record == active->record()) {
        status[name].active = *record;
      } else if (record->state != GenerationRecord::State::unloaded) {
        status[name].retired.push_back({*record});
      }
    }
  }
  for (const Consumer& consumer : consumers_) {
    for (const auto& [key, instance] : consumer.instances_) {
      status[instance->generation().name()].in_use = true;
    }
  }
  return status;
}

void Registry::status_with_pins(std::function<void(Status)> done) {
  struct Census {
    std::mutex mutex;
    PinCounts counts;
  };
  auto census = std::make_shared<Census>();
  workers_.update([census] {
    const std::scoped_lock lock(census->mutex);
    Pin::count_all(census->counts);
  });
  workers_.when_updated([this, census, done = std::move(done)] {
    Status all = status();
    for (auto& [name, plugin] : all) {
      for (PluginStatus::Retired& retired : plugin.retired) {
        for (const auto& record : histories_[name].generations) {
          if (record->number == retired.record.number) retired.pins = census->counts[record.get()];
        }
      }
    }
    done(std::move(all));
  });
}

}  // namespace mortise::plugin
