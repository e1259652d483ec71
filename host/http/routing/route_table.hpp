#pragma once

#include <map>

#include "http/routing/route_index.hpp"

namespace mortise::http {

/// An envoy.config.route.v3.RouteConfiguration.
class RouteTable {
 public:
  RouteTable(const config::Node& table, RouteContext context);
  RouteTable(const RouteTable&) = delete;
  RouteTable& operator=(const RouteTable&) = delete;

  /// The first route that matches in the request's virtual host.
  Routing match(StreamInfo& info) const;

  /// The headers that outsiders may not send.
  const std::vector<std::string> internal_only_headers;

 private:
  struct VirtualHost {
    VirtualHost(const config::Node& host, const RouteLevel& table, bool most_specific_wins,
                RouteContext& context);

    const VirtualCluster* virtual_cluster(Headers request) const;

    RouteLevel level;
    RouteSurroundings surroundings;
    std::deque<Route> routes;
    std::optional<RouteIndex> index;
    std::vector<VirtualCluster> virtual_clusters;  ///< If there are any, the last matches all.
    bool outsiders_need_tls;
    bool insiders_need_tls;
  };

  using Domains = io::StringMap<const VirtualHost*>;
  /// The fixed parts of wildcards by their size, the longest first.
  using Wildcards = std::map<size_t, Domains, std::greater<>>;

  void add_domain(const config::Node& domain, const VirtualHost& host);
  const VirtualHost* find_host(Headers request) const;

  RouteLevel level_;
  std::string host_header_;  ///< Empty for :authority.
  bool ignores_port_;
  bool ignores_path_parameters_;
  std::deque<VirtualHost> hosts_;
  Domains exact_;
  Wildcards suffixes_;
  Wildcards prefixes_;
  const VirtualHost* any_ = nullptr;
};

}  // namespace mortise::http
