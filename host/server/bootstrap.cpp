#include "server/bootstrap.hpp"

#include "config/bind.hpp"
#include "config/environment.hpp"
#include "config/validator.hpp"
#include "net/dns_rules.hpp"

namespace mortise::server {
namespace {

constexpr std::string_view kBootstrap = "envoy.config.bootstrap.v3.Bootstrap";
void describe_environment(const config::Node& node, const Options& options) {
  auto either = [](const std::string& flag, const config::Node& field) {
    return flag.empty() ? field.string() : flag;
  };
  node.accept();
  config::Environment& environment = config::environment;
  environment.node_id = either(options.service_node, node["id"]);
  environment.node_cluster = either(options.service_cluster, node["cluster"]);
  environment.region = node["locality"]["region"].string();
  environment.zone = either(options.service_zone, node["locality"]["zone"]);
  environment.sub_zone = node["locality"]["sub_zone"].string();
  environment.validating = options.validate_only;
  environment.file_flush_interval_ms = options.file_flush_interval_ms;
  environment.rejects_unknown_dynamic_fields = options.reject_unknown_dynamic_fields;
  environment.draining = false;
}

}  // namespace

std::unique_ptr<config::Value> read_bootstrap(const Options& options) {
  std::unique_ptr<config::Value> bootstrap;
  if (!options.config_path.empty()) bootstrap = config::parse_file(options.config_path, kBootstrap);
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
  describe_environment(config::Node(bootstrap.get())["node"], options);
  net::ResolverOptions::set_default(config::Node(bootstrap.get()));
  return bootstrap;
}

}  // namespace mortise::server
