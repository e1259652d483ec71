#include "loaded_codec.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include <mortise/abi.h>

#include "peer.hpp"

namespace codec_test {
namespace {

using mortise::view;

const mt_config_service kConfigService = {
    .size = sizeof(mt_config_service),
    .field = [](const mt_config* node, mt_str name) -> const mt_config* {
      if (node == nullptr) return nullptr;
      const auto found = node->fields.find(view(name));
      return found == node->fields.end() ? nullptr : &found->second;
    },
    .count = [](const mt_config* node) { return node ? node->items.size() : 0; },
    .item = [](const mt_config* node, size_t index) { return &node->items.at(index); },
    .string = [](const mt_config* node,
                 mt_str fallback) { return node ? mortise::str(node->text) : fallback; },
    .integer = [](const mt_config* node,
                  int64_t fallback) { return node ? node->number : fallback; },
    .number = [](const mt_config* node,
                 double fallback) { return node ? static_cast<double>(node->number) : fallback; },
    .boolean = [](const mt_config* node,
                  bool fallback) { return node ? node->number != 0 : fallback; },
    .milliseconds = [](const mt_config* node, uint64_t fallback) -> uint64_t {
      return node ? node->number : fallback;
    },
    .reject = [](const mt_config*, mt_str) {}};

std::vector<std::string>& stat_names() {
  static std::vector<std::string> names;
  return names;
}

const mt_stats_service kStatsService = {
    .size = sizeof(mt_stats_service),
    .counter =
        [](mt_str name) {
          counters().try_emplace(stat_names().emplace_back(view(name)));
          return mt_stat{static_cast<uint32_t>(stat_names().size() - 1)};
        },
    .add = [](mt_stat stat, int64_t amount) { counters()[stat_names().at(stat.cell)] += amount; }};

const mt_timer_service kTimerService = {.size = sizeof(mt_timer_service),
                                        .now_ms = [] { return now_ms(); }};

const void* find_service(const mt_host*, const char* id) {
  const std::string_view name = id;
  if (name == MT_BUFFER_SERVICE) return &mortise::io::kBufferService;
  if (name == MT_CODEC_SERVICE) return &Peer::kService;
  if (name == MT_CONFIG_SERVICE) return &kConfigService;
  if (name == MT_STATS_SERVICE) return &kStatsService;
  if (name == MT_TIMER_SERVICE) return &kTimerService;
  return nullptr;
}

const mt_host kHost = {.size = sizeof(mt_host), .generation = 1, .service = find_service};

}  // namespace

std::map<std::string, int64_t>& counters() {
  static std::map<std::string, int64_t> values;
  return values;
}

uint64_t& now_ms() {
  static uint64_t now = 0;
  return now;
}

std::string LoadedCodec::path_of(const std::string& name) {
  return MORTISE_PLUGIN_DIR "/" + name + ".so";
}

LoadedCodec::LoadedCodec(const std::string& name, const Options& options)
    : image_(dlopen(path_of(name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (image_ == nullptr) throw std::runtime_error(dlerror());
  const auto entry = reinterpret_cast<decltype(&mortise_plugin)>(dlsym(image_, "mortise_plugin"));
  const mt_plugin* plugin = entry();
  if (const char* error = plugin->load(&kHost, nullptr)) throw std::runtime_error(error);

  counters().clear();
  const mt_config root{.fields = options};
  const mt_setup setup{.size = sizeof(mt_setup), .config = options.empty() ? nullptr : &root};
  factory_ = plugin->factories[0];
  config_ = factory_->configure(&setup);
}

LoadedCodec::~LoadedCodec() {
  if (config_ != nullptr) factory_->release(config_);
  dlclose(image_);
}

}  // namespace codec_test
