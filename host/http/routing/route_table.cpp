#include "http/routing/route_table.hpp"

#include <algorithm>

#include "http/query.hpp"
#include "io/text.hpp"

namespace mortise::http {

RouteTable::VirtualHost::VirtualHost(const config::Node& host, const RouteLevel& table,
                                     bool most_specific_wins, RouteContext& context)
    : level(host, host, context),
      surroundings{level, table, io::concat("vhost.", host["name"].string(), '.'),
                   read_body_limit(host, 0), most_specific_wins},
      outsiders_need_tls(static_cast<bool>(host["require_tls"])),
      insiders_need_tls(host["require_tls"].string() == "ALL") {
  for (const config::Node& route : host["routes"].items())
    routes.emplace_back(route, surroundings, context);
  index.emplace(routes);

  auto add_cluster = [&](const std::string& name, const config::Node& headers) {
    virtual_clusters.push_back(
        {name,
         {},
         upstream::RouteStats(io::concat(surroundings.stat_prefix, "vcluster.", name, '.'))});
    for (const config::Node& header : headers.items())
      virtual_clusters.back().headers.emplace_back(header);
  };
  for (const config::Node& cluster : host["virtual_clusters"].items())
    add_cluster(cluster["name"].string(), cluster["headers"]);
  if (!virtual_clusters.empty()) add_cluster("other", {});
}

const VirtualCluster* RouteTable::VirtualHost::virtual_cluster(Headers request) const {
  for (const VirtualCluster& cluster : virtual_clusters) {
    if (std::ranges::all_of(cluster.headers,
                            [&](const auto& header) { return header.matches(request); }))
      return &cluster;
  }
  return nullptr;
}

RouteTable::RouteTable(const config::Node& table, RouteContext context)
    : internal_only_headers(table["internal_only_headers"].strings()),
      level_(table, table, context),
      host_header_(table["vhost_header"].string()),
      ignores_port_(table["ignore_port_in_host_matching"].boolean()),
      ignores_path_parameters_(table["ignore_path_parameters_in_path_matching"].boolean()) {
  table["name"];
  if (!table["validate_clusters"].boolean(true)) context.clusters = nullptr;
  context.largest_direct_body = table["max_direct_response_body_size_bytes"].integer(4096);
  const bool most_specific_wins = table["most_specific_header_mutations_wins"].boolean();
  for (const config::Node& node : table["virtual_hosts"].items()) {
    const VirtualHost& host = hosts_.emplace_back(node, level_, most_specific_wins, context);
    for (const config::Node& domain : node["domains"].items()) add_domain(domain, host);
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
  std::string_view authority =
      host_header_.empty() ? request[MT_TOKEN_AUTHORITY] : request[host_header_];
  if (ignores_port_) authority = split_port(authority).first;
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

Routing RouteTable::match(StreamInfo& info) const {
  const Headers request = info.request;
  info.route_name = info.virtual_cluster = {};
  info.route_metadata = nullptr;
  const VirtualHost* host = find_host(request);
  if (host == nullptr) return {};
  const bool needs_tls = info.internal ? host->insiders_need_tls : host->outsiders_need_tls;
  if (needs_tls && request[MT_TOKEN_X_FORWARDED_PROTO] != "https") return Routing::to_tls();

  RouteQuestion question{info, {}, request[MT_TOKEN_PATH]};
  question.path = take_until(question.query, '?');
  if (ignores_path_parameters_) question.path = question.path.substr(0, question.path.find(';'));
  const Route* route = host->index->match(question);
  return route ? Routing(*route, host->virtual_cluster(request), info) : Routing();
}

}  // namespace mortise::http
