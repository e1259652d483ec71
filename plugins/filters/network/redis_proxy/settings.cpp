#include "settings.hpp"

#include <algorithm>

namespace redis_proxy {
namespace {

using mortise::Config;

std::string stat_prefix(Config config) { return "redis." + config["stat_prefix"].string() + "."; }

Route read_route(Config route) {
  const std::string cluster = route["cluster"].string();
  return {route["prefix"].string(), route["remove_prefix"].boolean(), cluster,
          route["read_command_policy"]["cluster"].string(cluster)};
}

/// The time that it takes does not tell where the two differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  unsigned difference = 0;
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<uint8_t>(given[i] ^ secret[i]);
  return difference == 0;
}

}  // namespace

Stats::Stats(const std::string& prefix)
    : connections(prefix + "downstream_cx_total"),
      active_connections(prefix + "downstream_cx_active"),
      protocol_errors(prefix + "downstream_cx_protocol_error"),
      bytes_received(prefix + "downstream_cx_rx_bytes_total"),
      bytes_sent(prefix + "downstream_cx_tx_bytes_total"),
      requests(prefix + "downstream_rq_total"),
      active_requests(prefix + "downstream_rq_active"),
      invalid_requests(prefix + "splitter.invalid_request"),
      unsupported_commands(prefix + "splitter.unsupported_command") {}

ProxySettings::ProxySettings(const mortise::Setup& setup)
    : stats(stat_prefix(setup.config)),
      commands(stat_prefix(setup.config), setup.config["custom_commands"]),
      latency_in_micros(setup.config["latency_in_micros"].boolean()) {
  const Config pool = setup.config["settings"];
  op_timeout = pool["op_timeout"].duration();
  read_policy = static_cast<mortise::redis::Want>(pool["read_policy"].integer());
  hashes_tags = pool["enable_hashtagging"].boolean();
  follows_redirections = pool["enable_redirection"].boolean();
  // These only tune batching. All that a turn of the loop gives a node goes in one write.
  pool["max_buffer_size_before_flush"].ignore();
  pool["buffer_flush_timeout"].ignore();

  read_routes(setup.config["prefix_routes"]);
  if (routes_.empty()) setup.config.reject("prefix_routes needs a route or a catch_all_route");

  if (const Config name = setup.config["downstream_auth_username"]) username_ = name.data_source();
  std::vector<Config> sources = setup.config["downstream_auth_passwords"].items();
  if (const Config single = setup.config["downstream_auth_password"]) sources.push_back(single);
  for (const Config source : sources) {
    passwords_.push_back(source.data_source());
    if (passwords_.back().empty()) source.reject("a password cannot be empty");
  }
}

void ProxySettings::read_routes(Config table) {
  ignores_case_ = table["case_insensitive"].boolean();
  for (const Config config : table["routes"].items()) {
    Route route = read_route(config);
    if (ignores_case_) std::ranges::transform(route.prefix, route.prefix.begin(), mt_lower);
    if (std::ranges::find(routes_, route.prefix, &Route::prefix) != routes_.end())
      config.reject("an earlier route has this prefix");
    routes_.push_back(std::move(route));
  }
  std::ranges::sort(routes_, std::greater(),
                    [](const Route& route) { return route.prefix.size(); });
  if (const Config rest = table["catch_all_route"])
    routes_.emplace_back(read_route(rest)).prefix.clear();
}

const Route* ProxySettings::route(std::string_view key) const {
  for (const Route& route : routes_) {
    const std::string_view start = key.substr(0, route.prefix.size());
    if (ignores_case_ ? mt_equal_lower(mortise::str(start), mortise::str(route.prefix))
                      : start == route.prefix)
      return &route;
  }
  return nullptr;
}

bool ProxySettings::knows_password(std::string_view password) const {
  return std::ranges::any_of(
      passwords_, [&](const std::string& known) { return is_same_secret(password, known); });
}

bool ProxySettings::knows_user(std::string_view username) const {
  return username == (username_.empty() ? "default" : std::string_view(username_));
}

}  // namespace redis_proxy
