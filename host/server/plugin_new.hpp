// `mortise plugin new`: a folder with a working filter, a config that uses it, and a test.
#pragma once

#include <filesystem>
#include <string>

namespace mortise::server {

/// Writes ./NAME from the templates of the SDK under `prefix`, and prints what to run next.
/// `language` is c, cpp or rust. On failure it throws std::runtime_error and leaves nothing behind.
void create_plugin(const std::string& name, const std::string& language,
                   const std::filesystem::path& prefix);

}  // namespace mortise::server
