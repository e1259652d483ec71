#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <mortise/abi/codec.h>
#include <mortise/abi/plugin.h>

/// A config node. Numbers and booleans are kept in `number`.
struct mt_config {
  int64_t number = 0;
  std::string text;
  std::map<std::string, mt_config, std::less<>> fields;
  std::vector<mt_config> items;
};

namespace codec_test {

using Options = decltype(mt_config::fields);

/// The counters that codecs have created since the last was loaded, by name.
std::map<std::string, int64_t>& counters();

/// What the codecs' clock says.
uint64_t& now_ms();

/// A built codec plugin, loaded and configured as the host would.
class LoadedCodec {
 public:
  explicit LoadedCodec(const std::string& name, const Options& options = {});
  LoadedCodec(const LoadedCodec&) = delete;
  LoadedCodec& operator=(const LoadedCodec&) = delete;
  ~LoadedCodec();

  static std::string path_of(const std::string& name);

  const mt_codec& functions() const { return *static_cast<const mt_codec*>(factory_->vtable); }

  /// Null if the options were refused.
  void* config() const { return config_; }

 private:
  void* image_;
  const mt_factory* factory_ = nullptr;
  void* config_ = nullptr;
};

}  // namespace codec_test
