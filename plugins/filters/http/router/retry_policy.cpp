#include "retry_policy.hpp"

#include "conditions.hpp"

namespace router {
namespace {

using mortise::Config;
using mortise::services;
using mortise::str;

constexpr mt_metadata_field kCanary{str("canary"), str("true"), str("true")};

std::vector<const mt_header_matcher*> compile_matchers(Config list) {
  std::vector<const mt_header_matcher*> matchers;
  for (const Config item : list.items())
    matchers.push_back(services.matcher->compile_header(item.raw()));
  return matchers;
}

/// Whether an extension is of this type or, if it has no type, of this name.
bool is_extension(Config extension, std::string_view name, std::string_view message) {
  const std::string given_name = extension["name"].string();
  const Config typed = extension["typed_config"];
  return typed ? typed.type().ends_with(message) : given_name == name;
}

}  // namespace

RetryPolicy::RetryPolicy(Config config)
    : retries(config["num_retries"].integer(1)),
      per_try_timeout(config["per_try_timeout"].duration()),
      per_try_idle_timeout(config["per_try_idle_timeout"].duration()),
      response_matchers(compile_matchers(config["retriable_headers"])),
      request_matchers(compile_matchers(config["retriable_request_headers"])),
      back_off(config["retry_back_off"], kBaseInterval) {
  // Envoy skips words that it does not know, and real configs have them.
  const std::string words = config["retry_on"].string();
  conditions = parse_http_conditions(words).bits | parse_grpc_conditions(words).bits;
  for (const Config status : config["retriable_status_codes"].items())
    statuses.push_back(status.integer());

  const Config limited = config["rate_limited_retry_back_off"];
  longest_reset = limited["max_interval"].duration(std::chrono::seconds(300));
  for (const Config header : limited["reset_headers"].items())
    reset_headers.push_back(
        {header["name"].string(), header["format"].string() == "UNIX_TIMESTAMP"});

  for (const Config predicate : config["retry_host_predicate"].items())
    add_host_predicate(predicate);
  const int64_t most_repicks = config["host_selection_retry_max_attempts"].integer();
  if (!may_repeat || !omitted.empty()) repicks = std::clamp<int64_t>(most_repicks, 1, UINT32_MAX);

  if (const Config priority = config["retry_priority"]) {
    if (!is_extension(priority, "envoy.retry_priorities.previous_priorities",
                      ".PreviousPrioritiesConfig"))
      priority.reject("the only retry priority is previous_priorities");
    attempts_per_priority = priority["typed_config"]["update_frequency"].integer(1);
  }
}

void RetryPolicy::add_host_predicate(Config predicate) {
  const auto is = [&](const std::string& name, std::string_view message) {
    return is_extension(predicate, "envoy.retry_host_predicates." + name, message);
  };
  if (is("previous_hosts", ".PreviousHostsPredicate")) {
    may_repeat = false;
  } else if (is("omit_canary_hosts", ".OmitCanaryHostsPredicate")) {
    omitted.push_back({&kCanary, 1});
  } else if (is("omit_host_metadata", ".OmitHostMetadataConfig")) {
    const Config spaces = predicate["typed_config"]["metadata_match"]["filter_metadata"];
    spaces.ignore();  // Envoy looks in envoy.lb alone.
    for (const Config space : spaces.items()) {
      if (space.key() != "envoy.lb") continue;
      const mt_metadata_fields fields = services.metadata->read_struct(space.raw());
      if (fields.count != 0) omitted.push_back(fields);
    }
  } else {
    predicate.reject("expected previous_hosts, omit_canary_hosts or omit_host_metadata");
  }
}

}  // namespace router
