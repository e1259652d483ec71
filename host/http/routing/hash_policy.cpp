#include "http/routing/hash_policy.hpp"

#include <Poco/NumberFormatter.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "http/query.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

uint64_t hash_of(std::string_view text, uint64_t seed = 0) {
  return XXH64(text.data(), text.size(), seed);
}

std::string cookie_attributes(const config::Node& cookie) {
  std::string text;
  if (const uint64_t seconds = cookie["ttl"].milliseconds() / 1000)
    text += io::concat("; Max-Age=", seconds);
  if (cookie["path"]) text += "; Path=" + cookie["path"].string();
  for (const config::Node& attribute : cookie["attributes"].items()) {
    text += io::concat("; ", attribute["name"].string(), attribute["value"] ? "=" : "",
                       attribute["value"].string());
  }
  return text + "; HttpOnly";
}

}  // namespace

HashPolicy::HashPolicy(const config::Node& list) {
  for (const config::Node& policy : list.items()) rules_.push_back(read_rule(policy));
}

HashPolicy::Rule HashPolicy::read_rule(const config::Node& policy) {
  Rule rule{.terminal = policy["terminal"].boolean()};
  if (const config::Node header = policy["header"]) {
    rule.source = Rule::Source::header;
    rule.name = io::to_lower(header["header_name"].string());
    if (header["regex_rewrite"]) rule.rewrite.emplace(header["regex_rewrite"]);
  } else if (const config::Node cookie = policy["cookie"]) {
    rule.source = Rule::Source::cookie;
    rule.name = cookie["name"].string();
    const std::string attributes = cookie_attributes(cookie);
    if (cookie["ttl"]) rule.cookie_attributes = attributes;
  } else if (const config::Node parameter = policy["query_parameter"]) {
    rule.source = Rule::Source::parameter;
    rule.name = parameter["name"].string();
  } else if (policy["connection_properties"]["source_ip"].boolean()) {
    rule.source = Rule::Source::address;
  }
  return rule;
}

std::optional<uint64_t> HashPolicy::hash_header(const Rule& rule, const StreamInfo& info) {
  const std::span<std::string_view> values =
      info.arena->make_array<std::string_view>(info.request->count);
  size_t count = 0;
  for (const mt_header& header : Headers(info.request)) {
    if (view(header.name) != rule.name) continue;
    values[count++] = rule.rewrite ? info.arena->copy(rule.rewrite->apply(view(header.value)))
                                   : view(header.value);
  }
  std::ranges::sort(values.first(count));
  std::optional<uint64_t> hash;
  for (const std::string_view value : values.first(count)) hash = hash_of(value, hash.value_or(0));
  return hash;
}

std::optional<uint64_t> HashPolicy::hash_cookie(const Rule& rule, const StreamInfo& info,
                                                Result& result) {
  std::string_view value = find_cookie(info.request, rule.name).value_or("");
  if (value.empty() && rule.cookie_attributes) {
    // From the addresses, so that requests that race on one connection get the same cookie.
    const uint64_t number =
        hash_of(info.arena->join({info.connection->peer.text(), info.connection->local.text()}));
    value = info.arena->copy(io::to_lower(Poco::NumberFormatter::formatHex(number, 16)));
    result.set_cookie = info.arena->join({rule.name, "=\"", value, "\"", *rule.cookie_attributes});
  }
  return value.empty() ? std::nullopt : std::optional(hash_of(value));
}

HashPolicy::Result HashPolicy::evaluate(const StreamInfo& info) const {
  Result result;
  for (const Rule& rule : rules_) {
    std::optional<uint64_t> part;
    if (rule.source == Rule::Source::header) part = hash_header(rule, info);
    if (rule.source == Rule::Source::cookie) part = hash_cookie(rule, info, result);
    if (rule.source == Rule::Source::address && !info.client_ip.empty())
      part = hash_of(info.client_ip);
    if (rule.source == Rule::Source::parameter) {
      const auto value = find_parameter(query_of(Headers(info.request)[MT_TOKEN_PATH]), rule.name);
      if (value) part = hash_of(*value);
    }
    if (part) result.hash = std::rotl(result.hash.value_or(0), 1) ^ *part;
    if (rule.terminal && result.hash) break;
  }
  return result;
}

}  // namespace mortise::http
