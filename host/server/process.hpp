// What belongs to the process as a whole rather than to a server.
#pragma once

#include <filesystem>

#include "server/options.hpp"

namespace mortise::server {

/// The folder above this program's bin/, in the build tree or an install.
std::filesystem::path install_prefix();

/// The number of processors that this process may run on.
size_t usable_processors();

/// Runs a server until SIGTERM or SIGINT. Call it before any thread has been started.
void serve(const Options& options);

}  // namespace mortise::server
