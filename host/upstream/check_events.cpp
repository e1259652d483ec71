#include "upstream/check_events.hpp"

#include <Poco/DateTimeFormatter.h>

#include <nlohmann/json.hpp>

#include "io/log.hpp"

namespace mortise::upstream {
namespace {

using Json = nlohmann::ordered_json;

std::string checker_type(const config::Node& check) {
  if (check["http_health_check"]) return "HTTP";
  if (check["grpc_health_check"]) return "GRPC";
  const std::string_view custom = check["custom_health_check"]["typed_config"].type();
  return custom.ends_with(".Redis") ? "REDIS" : custom.ends_with(".Thrift") ? "THRIFT" : "TCP";
}

Json describe(const net::Address& address) {
  if (!address.ip()) return {{"pipe", {{"path", address.text()}}}};
  return {{"socket_address",
           {{"protocol", "TCP"}, {"address", address.ip_text()}, {"port_value", address.port()}}}};
}

}  // namespace

CheckEvents::CheckEvents(const config::Node& check, std::string cluster)
    : cluster_(std::move(cluster)),
      checker_type_(checker_type(check)),
      logs_all_failures_(check["always_log_health_check_failures"].boolean()),
      logs_all_successes_(check["always_log_health_check_success"].boolean()) {
  auto open = [this](const config::Node& path) {
    files_.push_back(plugin::LogFile::open(path.string(), path));
  };
  if (check["event_log_path"]) open(check["event_log_path"]);
  for (const config::Node& logger : check["event_logger"].items()) {
    logger["name"];
    logger["typed_config"].expect_type(
        "envoy.extensions.health_check.event_sinks.file.v3.HealthCheckEventFileSink");
    open(logger["typed_config"]["event_log_path"]);
  }
}

void CheckEvents::log(const Member& member, const Health& before, mt_probe_result result,
                      bool timed_out) const {
  const Health& after = member.endpoint->health;
  const bool passed = result == MT_PROBE_HEALTHY || result == MT_PROBE_DEGRADED;
  const bool flipped = before.failed_check != after.failed_check;
  const std::string_view failure = timed_out                        ? "NETWORK_TIMEOUT"
                                   : result == MT_PROBE_UNREACHABLE ? "NETWORK"
                                                                    : "ACTIVE";
  if (flipped != before.unchecked) {
    io::log(MT_LOG_INFO, "upstream", "cluster ", cluster_, ": ", member.endpoint->address.text(),
            passed ? " passes its health check again" : " fails its health check: ",
            passed ? "" : failure);
  }
  if (flipped)
    write(member, passed ? "add_healthy_event" : "eject_unhealthy_event", passed ? "" : failure,
          passed ? std::optional(before.unchecked) : std::nullopt);
  if (passed && logs_all_successes_ && !flipped)
    write(member, "successful_health_check_event", "", std::nullopt);
  if (!passed && (before.unchecked || logs_all_failures_))
    write(member, "health_check_failure_event", failure, before.unchecked);
  if (before.degraded != after.degraded)
    write(member, after.degraded ? "degraded_healthy_host" : "no_longer_degraded_host", "",
          std::nullopt);
}

void CheckEvents::write(const Member& member, std::string_view event, std::string_view failure,
                        std::optional<bool> first_check) const {
  if (files_.empty()) return;
  Json details = Json::object();
  if (!failure.empty()) details["failure_type"] = failure;
  if (first_check) details["first_check"] = *first_check;
  const Locality& locality = *member.locality;
  const Json line{
      {"health_checker_type", checker_type_},
      {"host", describe(member.endpoint->address)},
      {"cluster_name", cluster_},
      {event, details},
      {"timestamp", Poco::DateTimeFormatter::format(Poco::Timestamp(), "%Y-%m-%dT%H:%M:%S.%iZ")},
      {"locality",
       {{"region", locality.region}, {"zone", locality.zone}, {"sub_zone", locality.sub_zone}}}};
  for (const auto& file : files_)
    file->write(line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace mortise::upstream
