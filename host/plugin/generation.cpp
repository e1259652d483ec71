#include "plugin/generation.hpp"

#include <ltdl.h>

#include <mortise/text.hpp>

#include "io/file.hpp"
#include "io/log.hpp"
#include "plugin/refusal.hpp"
#include "plugin/trial.hpp"

namespace mortise::plugin {

Generation::Image::Image(const PluginFile& file)
    : staged_(file.stage()), name_(staged_name(staged_.get())) {
  lt_dlinit();  // Counted, so each image has its own pair with lt_dlexit.
  lt_dladvise advice = nullptr;
  lt_dladvise_init(&advice);
  lt_dladvise_local(&advice);
  handle_ = lt_dlopenadvise(name_.c_str(), advice);
  lt_dladvise_destroy(&advice);
  if (handle_ != nullptr) return;
  lt_dlexit();
  throw Refusal("it passed its trial, but this process could not map it");
}

void* Generation::Image::symbol(const char* name) const { return lt_dlsym(handle_, name); }

bool Generation::Image::unmap() {
  if (handle_ == nullptr) return true;
  lt_dlclose(std::exchange(handle_, nullptr));
  lt_dlexit();
  if (!is_mapped(name_)) return true;
  // Another file under this descriptor's number would silently get the old code.
  staged_.release();
  return false;
}

Generation::Generation(const PluginFile& file, uint64_t number,
                       const std::optional<SavedState>& previous)
    : image_(file),
      entry_(Entry::call(image_.symbol("mortise_plugin"))),
      record_(std::make_shared<GenerationRecord>(
          GenerationRecord{entry_.declaration, number, file.path, file.hash})),
      label_(staged_name(image_.descriptor()),
             io::concat("plugin ", name(), " generation ", number, " (", file.path, ")")),
      host_(name(), number) {
  if (entry_.plugin.load == nullptr) return;
  const mt_state state = previous ? mt_state{previous->version, str(previous->bytes)} : mt_state{};
  if (const char* refusal = entry_.plugin.load(&host_, previous ? &state : nullptr)) {
    throw Refusal(io::concat("it refused to load: ", refusal));
  }
}

Generation::~Generation() {
  if (entry_.plugin.unload) entry_.plugin.unload();
  if (image_.unmap()) {
    record_->state = GenerationRecord::State::unloaded;
    return;
  }
  record_->state = GenerationRecord::State::resident;
  io::log(MT_LOG_WARNING, "plugins", label_.description,
          " stays resident: it has GNU unique symbols or a thread_local with a destructor");
}

std::optional<SavedState> Generation::save_state() const {
  if (entry_.plugin.save == nullptr) return std::nullopt;
  const mt_state state = entry_.plugin.save();
  return SavedState{state.version, std::string(view(state.bytes))};
}

PluginFile Generation::file() const {
  return {record_->file, io::read_file(staged_name(image_.descriptor()), SIZE_MAX), record_->hash};
}

}  // namespace mortise::plugin
