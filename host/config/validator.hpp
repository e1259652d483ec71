#pragma once

#include "config/value.hpp"

namespace mortise::config {

/// Checks a tree against the `validate.rules` that the schema itself carries. Throws Error.
void validate(const Value& message);

}  // namespace mortise::config
