#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugin/crash_report.hpp"
#include "plugin/declaration.hpp"
#include "plugin/plugin_file.hpp"

struct lt__handle;  // NOLINT(bugprone-reserved-identifier): libltdl's name.

namespace mortise::plugin {

/// What is remembered of one load of a plugin, even after it is unloaded.
struct GenerationRecord {
  enum class State { loaded, unloaded, resident };

  Declaration declaration;
  uint64_t number;
  std::string file;
  std::string hash;
  State state = State::loaded;
};

struct SavedState {
  uint32_t version;
  std::string bytes;
};

/// One load of a plugin. Its code is mapped for as long as this object exists. Main thread only.
class Generation {
 public:
  /// The file should have passed its trial. Throws Refusal.
  Generation(const PluginFile& file, uint64_t number, const std::optional<SavedState>& previous);
  Generation(const Generation&) = delete;
  Generation& operator=(const Generation&) = delete;
  ~Generation();

  const std::shared_ptr<GenerationRecord>& record() const { return record_; }
  const std::string& name() const { return record_->declaration.name; }
  const std::vector<mt_factory>& factories() const { return entry_.factories; }

  std::optional<SavedState> save_state() const;

  /// The bytes that were loaded, for a rollback.
  PluginFile file() const;

 private:
  /// A staged copy, mapped by libltdl.
  class Image {
   public:
    explicit Image(const PluginFile& file);
    Image(const Image&) = delete;
    Image& operator=(const Image&) = delete;
    ~Image() { unmap(); }

    void* symbol(const char* name) const;
    int descriptor() const { return staged_.get(); }

    /// Returns false if the loader kept the image all the same.
    bool unmap();

   private:
    io::Descriptor staged_;
    std::string name_;
    lt__handle* handle_ = nullptr;
  };

  Image image_;
  Entry entry_;
  std::shared_ptr<GenerationRecord> record_;
  ImageLabel label_;
  HostHandle host_;
};

using GenerationPtr = std::shared_ptr<const Generation>;

}  // namespace mortise::plugin
