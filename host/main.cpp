// The command line.

#include <CLI/CLI.hpp>
#include <iostream>

#include "io/log.hpp"
#include "plugin/trial.hpp"
#include "server/plugin_commands.hpp"
#include "server/plugin_new.hpp"
#include "server/process.hpp"
#include "server/server.hpp"
#include "server/services.hpp"

namespace {

using namespace mortise;
using namespace mortise::server;

/// What `mortise plugin ...` was given.
struct PluginArguments {
  std::string name;
  std::string language = "cpp";
  bool force = false;
  AdminTarget admin;
};

void add_plugin_commands(CLI::App& app, PluginArguments& given) {
  CLI::App& plugin = *app.add_subcommand("plugin", "Write, check and reload plugins");
  plugin.require_subcommand(1);
  auto admin_command = [&](const char* name, const char* description) {
    CLI::App* command = plugin.add_subcommand(name, description);
    command->add_option("--admin", given.admin.address, "The admin interface: HOST:PORT or a path")
        ->capture_default_str();
    command->add_option("--admin-token-file", given.admin.token_file, "Its token, if it needs one");
    return command;
  };

  CLI::App* create = plugin.add_subcommand("new", "Write a folder with a working filter");
  create->add_option("NAME", given.name, "The plugin and its folder")->required();
  create->add_option("--lang", given.language)
      ->check(CLI::IsMember({"c", "cpp", "rust"}))
      ->capture_default_str();
  create->callback([&] { create_plugin(given.name, given.language, install_prefix()); });

  CLI::App* check =
      plugin.add_subcommand("check", "Say whether a plugin loads, and what it offers");
  check->add_option("FILE", given.name, "The .so file")->required();
  check->callback([&] { check_plugin(given.name); });

  admin_command("list", "List a running proxy's plugins")->callback([&] {
    list_plugins(given.admin);
  });

  CLI::App* reload = admin_command("reload", "Load new and changed plugins into a running proxy");
  reload->add_option("NAME", given.name, "Only this plugin");
  reload->add_flag("--force", given.force, "Also reload files that have not changed");
  reload->callback([&] { reload_plugins(given.admin, given.name, given.force); });

  CLI::App* rollback = admin_command("rollback", "Return a plugin to its previous generation");
  rollback->add_option("NAME", given.name)->required();
  rollback->callback([&] { roll_back_plugin(given.admin, given.name); });
}

/// Adds an option whose values are the keys of `meanings`.
template <typename T>
void add_choice(CLI::App& app, const char* name, T& target,
                const std::map<std::string, T>& meanings, const char* description) {
  app.add_option_function<std::string>(
         name, [&target, meanings](const std::string& word) { target = meanings.at(word); },
         description)
      ->check(CLI::IsMember(meanings));
}

void add_server_options(CLI::App& app, Options& options) {
  app.add_option("-c,--config-path", options.config_path, "An Envoy bootstrap, in YAML or JSON");
  app.add_option("--config-yaml", options.config_yaml, "The same as text, merged over the file");
  app.add_option("--concurrency", options.concurrency,
                 "Worker threads; one for each processor by default")
      ->check(CLI::Range(0, 1024));
  app.add_option_function<std::string>("-l,--log-level", io::set_log_level,
                                       "trace, debug, info, warning, error, critical or off");
  add_choice(app, "--io-backend", options.backend,
             {{"auto", std::nullopt},
              {"io_uring", io::BackendKind::io_uring},
              {"epoll", io::BackendKind::epoll}},
             "By default io_uring, or epoll where that is not allowed");
  app.add_option("--plugin-dir", options.plugins.added, "More plugins; may be repeated")
      ->allow_extra_args(false);
  app.add_flag("--watch-plugins", options.watch_plugins, "Reload plugins when their files change");
  app.add_option("--admin-token-file", options.admin_token_file,
                 "A token that lets other machines change things through the admin interface");
  add_choice(app, "--upstream-tls-defaults", options.upstream_tls,
             {{"safe", net::TlsRole::client}, {"envoy", net::TlsRole::client_with_envoy_defaults}},
             "envoy verifies a backend's certificate only as far as the config asks");
}

net::Cidr parse_range(std::string_view text) {
  std::string_view rest = text;
  const std::optional<net::Ip> ip = net::Ip::parse(take_until(rest, '/'));
  const std::optional<unsigned> length = rest.empty() ? 128 : parse_number<unsigned>(rest);
  if (!ip || !length)
    throw std::runtime_error("--allow-destination: " + io::quote(text) +
                             " is not a range such as 127.0.0.0/8");
  return {*ip, *length};
}

void add_traffic_options(CLI::App& app, Options& options) {
  app.add_option("--service-cluster", options.service_cluster, "In place of the node's cluster");
  app.add_option("--service-node", options.service_node, "In place of the node's id");
  app.add_option("--service-zone", options.service_zone, "In place of the node's zone");
  app.add_option_function<uint32_t>(
      "--drain-time-s", [&](uint32_t seconds) { options.drain.time = seconds * io::Millis{1000}; },
      "How long a drain takes; 600 by default");
  add_choice(app, "--drain-strategy", options.drain.gradual,
             {{"gradual", true}, {"immediate", false}}, "Whether a drain is spread over that time");
  app.add_flag(
      "--reject-unknown-dynamic-fields", options.reject_unknown_dynamic_fields,
      "Reject a resource from a management server if it has a field that the schema lacks");
  app.add_option("--file-flush-interval-msec", options.file_flush_interval_ms,
                 "How long a line may wait to be written to a log file")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option(
         "--allow-destination",
         "A loopback or link-local range that clients may choose as a destination; may be repeated")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&](const std::string& range) {
        options.allowed_destinations.push_back(parse_range(range));
      });
}

int run(int argc, char** argv) {
  if (argc == 3 && argv[1] == plugin::kTrialArgument) {
    provide_all_services();
    return plugin::serve_trials(std::stoul(argv[2]));
  }

  CLI::App app("An L7 proxy that runs Envoy's configuration.", "mortise");
  app.set_version_flag("--version", "mortise " MORTISE_VERSION);
  Options options{.concurrency = usable_processors()};
  options.plugins.shipped = install_prefix() / "lib/mortise/plugins";
  add_server_options(app, options);
  add_traffic_options(app, options);
  add_choice(app, "--mode", options.validate_only, {{"serve", false}, {"validate", true}},
             "validate checks the config and exits");
  PluginArguments plugin_arguments;
  add_plugin_commands(app, plugin_arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  if (app.got_subcommand("plugin")) return 0;

  options.concurrency = options.validate_only ? 0 : std::max<size_t>(options.concurrency, 1);
  if (options.validate_only) {
    const Server server(options);
    std::cout << "configuration '" << options.config_path << "' OK\n";
  } else {
    serve(options);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "mortise: " << io::printable(error.what()) << '\n';
    return 1;
  }
}
