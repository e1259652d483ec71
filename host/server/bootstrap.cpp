#include "server/bootstrap.hpp"

#include "config/bind.hpp"
#include "config/validator.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace mortise::server {
namespace {

constexpr std::string_view kBootstrap = "envoy.config.bootstrap.v3.Bootstrap";
constexpr size_t kLargestFile = size_t{256} * 1024 * 1024;

std::unique_ptr<config::Value> parse_file(const std::string& path) {
  try {
    return config::parse(io::read_file(path, kLargestFile), path, kBootstrap);
  } catch (const std::system_error& error) {
    throw config::Error(
        io::concat("cannot read ", io::printable(path), ": ", error.code().message()));
  }
}

}  // namespace

std::unique_ptr<config::Value> read_bootstrap(const Options& options) {
  std::unique_ptr<config::Value> bootstrap;
  if (!options.config_path.empty()) bootstrap = parse_file(options.config_path);
  if (!options.config_yaml.empty()) {
    auto given = config::parse(options.config_yaml, "--config-yaml", kBootstrap);
    if (bootstrap) {
      config::merge(*bootstrap, *given);
    } else {
      bootstrap = std::move(given);
    }
  }
  if (!bootstrap) throw config::Error("there is no config: give -c FILE or --config-yaml TEXT");
  config::validate(*bootstrap);
  return bootstrap;
}

}  // namespace mortise::server
