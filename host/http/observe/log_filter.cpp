#include "http/observe/log_filter.hpp"

#include <algorithm>
#include <set>

#include "config/runtime.hpp"
#include "http/grpc.hpp"
#include "http/observe/operators.hpp"
#include "http/routing/matchers.hpp"

namespace mortise::http {
namespace {

using Info = const StreamInfo&;

template <typename Measure>
LogFilter comparison(const config::Node& filter, Measure measure) {
  const config::Node value = filter["comparison"]["value"];
  return [measure, op = filter["comparison"]["op"].string("EQ"),
          key = value["runtime_key"].string(),
          fallback = value["default_value"].number()](Info info) {
    const auto order = static_cast<double>(measure(info)) <=> config::runtime_number(key, fallback);
    return op == "GE"   ? std::is_gteq(order)
           : op == "LE" ? std::is_lteq(order)
                        : std::is_eq(order) == (op == "EQ");
  };
}

LogFilter combination(const config::Node& filter, bool needs_all) {
  std::vector<LogFilter> parts;
  for (const config::Node& part : filter["filters"].items()) parts.push_back(read_log_filter(part));
  return [parts, needs_all](Info info) {
    auto passes = [&](const LogFilter& part) { return part(info); };
    return needs_all ? std::ranges::all_of(parts, passes) : std::ranges::any_of(parts, passes);
  };
}

LogFilter flag_filter(const config::Node& filter) {
  uint64_t wanted = filter["flags"] ? 0 : UINT64_MAX;
  for (const config::Node& flag : filter["flags"].items()) {
    const auto* found = std::ranges::find(kShortFlagNames, flag.string());
    if (found != kShortFlagNames.end()) wanted |= uint64_t{1} << (found - kShortFlagNames.begin());
  }
  return [wanted](Info info) { return (info.flags & wanted) != 0; };
}

LogFilter grpc_filter(const config::Node& filter) {
  std::set<int64_t> statuses;
  for (const config::Node& status : filter["statuses"].items()) statuses.insert(status.integer());
  return [statuses, exclude = filter["exclude"].boolean()](Info info) {
    return statuses.contains(grpc_status_of(info)) != exclude;
  };
}

LogFilter runtime_filter(const config::Node& filter) {
  return [share = config::Fraction(filter["percent_sampled"], filter["runtime_key"].string()),
          independent = filter["use_independent_randomness"].boolean()](Info info) {
    return share.includes(independent ? io::random_bits() : sampling_number(info));
  };
}

LogFilter type_filter(const config::Node& filter) {
  return [types = filter["types"].strings(), exclude = filter["exclude"].boolean(),
          name = find_operator("ACCESS_LOG_TYPE", "", filter)](Info info) {
    std::string type;
    name.append(info, type);
    return (std::ranges::count(types, type) != 0) != exclude;
  };
}

}  // namespace

LogFilter read_log_filter(const config::Node& filter) {
  if (const config::Node one = filter["status_code_filter"])
    return comparison(one, [](Info info) { return info.status; });
  if (const config::Node one = filter["duration_filter"])
    return comparison(one, [](Info info) { return info.duration_us() / 1000; });
  if (const config::Node one = filter["and_filter"]) return combination(one, true);
  if (const config::Node one = filter["or_filter"]) return combination(one, false);
  if (const config::Node one = filter["response_flag_filter"]) return flag_filter(one);
  if (const config::Node one = filter["grpc_status_filter"]) return grpc_filter(one);
  if (const config::Node one = filter["runtime_filter"]) return runtime_filter(one);
  if (const config::Node one = filter["log_type_filter"]) return type_filter(one);
  if (const config::Node one = filter["header_filter"]) {
    return [header = HeaderMatcher(one["header"])](Info info) {
      return info.request && header.matches(info.request);
    };
  }
  if (filter["not_health_check_filter"]) return [](Info info) { return !info.health_check; };
  if (filter["traceable_filter"])
    return [](Info info) { return info.trace_reason == TraceReason::service_forced; };
  return [](Info) { return true; };
}

uint64_t sampling_number(const StreamInfo& info) {
  const std::string_view id = info.request ? Headers(info.request)[MT_TOKEN_X_REQUEST_ID] : "";
  uint64_t number = 0;
  const bool is_hex =
      id.size() >= 8 && std::from_chars(id.data(), id.data() + 8, number, 16).ptr == id.data() + 8;
  return is_hex ? number : info.dice();
}

}  // namespace mortise::http
