#include "http/route_table.hpp"

#include <algorithm>

#include "io/text.hpp"

namespace mortise::http {

RouteTable::RouteTable(const config::Node& table, RouteContext context) : level_(table, context) {
  table["name"];
  if (!table["validate_clusters"].boolean(true)) context.clusters = nullptr;
  context.largest_direct_body = table["max_direct_response_body_size_bytes"].integer(4096);
  const bool most_specific_wins = table["most_specific_header_mutations_wins"].boolean();

  for (const config::Node& node : table["virtual_hosts"].items()) {
    node["name"];
    VirtualHost& host = hosts_.emplace_back(node, context);
    for (const config::Node& domain : node["domains"].items()) add_domain(domain, host);
    for (const config::Node& route : node["routes"].items()) {
      host.routes.emplace_back(route, host.level, level_, most_specific_wins, context);
    }
  }
}

void RouteTable::add_domain(const config::Node& domain, const VirtualHost& host) {
  const std::string name = io::to_lower(domain.string());
  const size_t fixed = name.size() - 1;
  bool is_new = false;
  if (name == "*") {
    is_new = std::exchange(any_, &host) == nullptr;
  } else if (name.starts_with('*')) {
    is_new = suffixes_[fixed].emplace(name.substr(1), &host).second;
  } else if (name.ends_with('*')) {
    is_new = prefixes_[fixed].emplace(name.substr(0, fixed), &host).second;
  } else {
    is_new = exact_.emplace(name, &host).second;
  }
  if (!is_new) domain.fail(io::concat("the domain ", io::quote(name), " is already listed"));
}

const RouteTable::VirtualHost* RouteTable::find_host(Headers request) const {
  if (exact_.empty() && suffixes_.empty() && prefixes_.empty()) return any_;
  const std::string_view authority = request[MT_TOKEN_AUTHORITY];
  auto* lower = static_cast<char*>(mt_arena_alloc(request.raw()->arena, authority.size()));
  std::ranges::transform(authority, lower, mt_lower);
  const std::string_view name(lower, authority.size());

  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  for (const Wildcards* wildcards : {&suffixes_, &prefixes_}) {
    for (const auto& [size, domains] : *wildcards) {
      if (size >= name.size()) continue;  // A wildcard stands for at least one character.
      const auto found =
          domains.find(name.substr(wildcards == &suffixes_ ? name.size() - size : 0, size));
      if (found != domains.end()) return found->second;
    }
  }
  return any_;
}

const Route* RouteTable::match(Headers request) const {
  const VirtualHost* host = find_host(request);
  if (host == nullptr) return nullptr;
  std::string_view query = request[MT_TOKEN_PATH];
  const std::string_view path = take_until(query, '?');
  for (const Route& route : host->routes) {
    if (route.match().matches(path, query, request)) return &route;
  }
  return nullptr;
}

}  // namespace mortise::http
