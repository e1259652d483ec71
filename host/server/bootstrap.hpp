#pragma once

#include "config/value.hpp"
#include "server/options.hpp"

namespace mortise::server {

/// The envoy.config.bootstrap.v3.Bootstrap that the options give, checked against the schema.
/// It also sets config::environment. Throws config::Error.
std::unique_ptr<config::Value> read_bootstrap(const Options& options);

}  // namespace mortise::server
