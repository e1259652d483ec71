#pragma once

#include <string_view>

namespace mortise::plugin {

/// Offers a service table, which must last for ever. Call it before any plugin is loaded.
void provide_service(std::string_view id, const void* table);

/// Provides the services of this folder and those below it: buffers, headers, config and stats.
void provide_basic_services();

/// Null if there is no such service.
const void* find_service(std::string_view id);

}  // namespace mortise::plugin
