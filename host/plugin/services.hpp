#pragma once

#include <string_view>

#include "mortise/abi.h"

namespace mortise::plugin {

extern const mt_environment_service kEnvironmentService;
extern const mt_metadata_service kMetadataService;
extern const mt_post_service kPostService;
extern const mt_timer_service kTimerService;

/// Offers a service table, which must last for ever. Call it before any plugin is loaded.
void provide_service(std::string_view id, const void* table);

/// Provides the services of this folder and those below it.
void provide_basic_services();

/// Null if there is no such service.
const void* find_service(std::string_view id);

}  // namespace mortise::plugin
