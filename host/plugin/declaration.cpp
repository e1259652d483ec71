#include "plugin/declaration.hpp"

#include <algorithm>
#include <cctype>

#include <mortise/text.hpp>

#include "io/log.hpp"
#include "plugin/refusal.hpp"
#include "plugin/services.hpp"
#include "plugin/sized.hpp"

namespace mortise::plugin {
namespace {

std::string text_of(const char* text) { return text ? text : ""; }

bool is_valid_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  });
}

}  // namespace

Entry Entry::call(void* symbol) {
  if (symbol == nullptr) throw Refusal("it does not export mortise_plugin, so it is not a plugin");
  const mt_plugin* declared = reinterpret_cast<decltype(&mortise_plugin)>(symbol)();
  if (declared == nullptr) throw Refusal("its mortise_plugin returned null");
  if (declared->abi_major != MT_ABI_MAJOR) {
    throw Refusal(io::concat("it is built for ABI major version ", declared->abi_major,
                             ", and this Mortise has ", MT_ABI_MAJOR, "; rebuild it"));
  }
  // It might call a service's function that lies past the end of our table.
  if (declared->abi_minor > MT_ABI_MINOR) {
    throw Refusal(io::concat("it needs ABI ", MT_ABI_MAJOR, '.', declared->abi_minor,
                             ", and this Mortise has ", MT_ABI_MAJOR, '.', MT_ABI_MINOR));
  }

  Entry entry{.plugin = read_sized(declared)};
  entry.declaration = {text_of(entry.plugin.name), text_of(entry.plugin.version)};
  if (!is_valid_name(entry.declaration.name)) {
    throw Refusal(io::concat("its name ", io::quote(entry.declaration.name),
                             " must be letters, digits, '_', '-' and '.'"));
  }
  for (const auto* next = entry.plugin.factories; next && *next; ++next) {
    const mt_factory& factory = entry.factories.emplace_back(read_sized(*next));
    if (!factory.interface || !factory.name) {
      throw Refusal("one of its factories lacks a size, an interface or a name");
    }
    entry.declaration.factories.push_back(
        {factory.interface, factory.name, text_of(factory.type_url)});
  }
  return entry;
}

HostHandle::HostHandle(const std::string& plugin_name, uint64_t number)
    : mt_host{.size = sizeof(mt_host), .generation = number}, log_source_("plugin " + plugin_name) {
  service = [](const mt_host*, const char* id) { return find_service(text_of(id)); };
  log = [](const mt_host* host, mt_log_level level, mt_str message) {
    io::log(level, static_cast<const HostHandle*>(host)->log_source_, view(message));
  };
}

}  // namespace mortise::plugin
