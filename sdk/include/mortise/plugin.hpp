// Declaring a plugin and its factories.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "config.hpp"

namespace mortise {

/// What a generation hands to its successor.
struct State {
  uint32_t version = 0;
  std::string bytes;
};

/// The argument of MORTISE_PLUGIN. The hooks are optional; abi/plugin.h says when they run. An
/// exception from `load` refuses the load.
struct Plugin {
  const char* name;
  const char* version;
  std::vector<mt_factory> factories;
  void (*load)(const std::optional<State>& previous) = nullptr;
  State (*save)() = nullptr;
  void (*unload)() noexcept = nullptr;
};

namespace detail {

/// Describes the exception that is being handled.
inline std::string current_error() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// Keeps alive what the C declaration of a plugin points to.
class MORTISE_PRIVATE Entry {
 public:
  explicit Entry(Plugin plugin) : plugin_(std::move(plugin)) {
    self = this;
    for (const mt_factory& factory : plugin_.factories) factories_.push_back(&factory);
    factories_.push_back(nullptr);
    declaration_ = {MT_PLUGIN_HEAD,
                    .name = plugin_.name,
                    .version = plugin_.version,
                    .factories = factories_.data(),
                    .load = load,
                    .save = plugin_.save ? save : nullptr,
                    .unload = plugin_.unload};
  }

  const mt_plugin* declaration() const { return &declaration_; }

 private:
  static const char* load(const mt_host* host, const mt_state* previous) noexcept {
    services.connect(host);
    try {
      std::optional<State> state;
      if (previous) state = State{previous->version, std::string(view(previous->bytes))};
      if (self->plugin_.load) self->plugin_.load(state);
      return nullptr;
    } catch (...) {
      self->error_ = current_error();
      return self->error_.c_str();
    }
  }

  static mt_state save() noexcept {
    try {
      self->saved_ = self->plugin_.save();
    } catch (...) {
      log(MT_LOG_ERROR, "could not save its state: " + current_error());
      self->saved_ = {};
    }
    return {self->saved_.version, str(self->saved_.bytes)};
  }

  static inline Entry* self = nullptr;
  Plugin plugin_;
  std::vector<const mt_factory*> factories_;
  mt_plugin declaration_{};
  State saved_;
  std::string error_;
};

}  // namespace detail

/// The settings of an extension that has none.
struct NoSettings {};

/// A factory whose config object is a `Settings`, constructed from a Setup if it takes one. An
/// exception from the constructor refuses the config. If it has `start(mt_owner*)` or
/// `stop(mt_owner*)`, which must not throw, they are the factory's hooks of those names.
template <typename Settings>
MORTISE_PRIVATE mt_factory factory(const char* interface, const char* name, const char* type_url,
                                   const void* vtable) {
  auto configure = [](const mt_setup* setup) noexcept -> void* {
    try {
      if constexpr (std::is_constructible_v<Settings, Setup>) {
        return new Settings(Setup{Config(setup->config), std::string(view(setup->stat_prefix))});
      } else {
        return new Settings();
      }
    } catch (...) {
      services.config->reject(setup->config, str(detail::current_error()));
      return nullptr;
    }
  };
  auto release = [](void* settings) noexcept { delete static_cast<Settings*>(settings); };
  mt_factory result{sizeof(mt_factory), interface, name,    type_url, vtable,
                    configure,          release,   nullptr, nullptr};
  if constexpr (requires { &Settings::start; }) {
    result.start = [](mt_owner* owner) noexcept {
      static_cast<Settings*>(owner->config)->start(owner);
    };
  }
  if constexpr (requires { &Settings::stop; }) {
    result.stop = [](mt_owner* owner) noexcept {
      static_cast<Settings*>(owner->config)->stop(owner);
    };
  }
  return result;
}

}  // namespace mortise

/// Defines the entry point from the fields of a mortise::Plugin.
#define MORTISE_PLUGIN(...)                                                \
  const mt_plugin* mortise_plugin() {                                      \
    static ::mortise::detail::Entry entry(::mortise::Plugin{__VA_ARGS__}); \
    return entry.declaration();                                            \
  }
