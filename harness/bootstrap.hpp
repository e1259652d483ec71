#pragma once

#include <string>
#include <string_view>

#include "traffic.hpp"

namespace mortise::harness {

/// The proxy's config. `filters` and `per_route` are the YAML of mt_harness_options. Throws
/// std::runtime_error if they are malformed.
std::string make_bootstrap(const Ports& ports, std::string_view filters,
                           std::string_view per_route);

}  // namespace mortise::harness
