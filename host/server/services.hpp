#pragma once

namespace mortise::server {

/// Offers every layer's services to plugins. Call it before any plugin is loaded.
void provide_all_services();

}  // namespace mortise::server
