#include "settings.hpp"

#include <algorithm>

namespace tcp_proxy {

using mortise::Config;
using mortise::services;

ProxySettings::ProxySettings(const mortise::Setup& setup)
    : stats("tcp." + setup.config["stat_prefix"].string() + "."),
      idle_timeout(setup.config["idle_timeout"].duration(std::chrono::hours(1))),
      connect_attempts(setup.config["max_connect_attempts"].integer(1)),
      back_off(setup.config["backoff_options"], Millis(0)),
      lifetime_(setup.config["max_downstream_connection_duration"].duration()),
      lifetime_jitter_percent_(
          setup.config["max_downstream_connection_duration_jitter_percentage"]["value"].number()) {
  read_clusters(setup.config);
  read_log_options(setup.config);
  for (const Config policy : setup.config["hash_policy"].items()) {
    if (policy["source_ip"]) hashes_source_ip = true;
  }
}

void ProxySettings::read_clusters(Config config) {
  if (const Config cluster = config["cluster"]) shares_.push_back({cluster.string(), 1});
  uint64_t total = 0;
  for (const Config share : config["weighted_clusters"]["clusters"].items()) {
    total += share["weight"].integer();
    shares_.push_back({share["name"].string(), total});
  }
  if (shares_.empty() || shares_.back().weight_so_far == 0)
    config.reject("set cluster, or weighted_clusters with a weight above zero");
}

void ProxySettings::read_log_options(Config config) {
  const Config options = config["access_log_options"];
  if (options && (config["access_log_flush_interval"] || config["flush_access_log_on_connected"]))
    options.reject("this cannot be set together with the deprecated fields that it replaces");
  const Config source = options ? options : config;
  log_interval = source["access_log_flush_interval"].duration();
  logs_on_connected = source["flush_access_log_on_connected"].boolean();
  logs_on_start = options["flush_access_log_on_start"].boolean();
}

std::string_view ProxySettings::choose_cluster() const {
  const uint64_t draw = services.environment->random() % shares_.back().weight_so_far;
  return std::ranges::upper_bound(shares_, draw, {}, &Share::weight_so_far)->cluster;
}

Millis ProxySettings::choose_lifetime() const {
  const auto most_jitter =
      static_cast<uint64_t>(lifetime_.count() * lifetime_jitter_percent_ / 100);
  return lifetime_ + Millis(services.environment->random() % (most_jitter + 1));
}

}  // namespace tcp_proxy
