#pragma once

#include "settings.hpp"

namespace http1 {

/// Leaves a request with one `upgrade` header, of the offers that count, and returns true; or with
/// none, if no offer counts or an upgrade is not `possible`.
bool settle_upgrade(mortise::Headers request, bool possible, const Settings& settings);

}  // namespace http1
