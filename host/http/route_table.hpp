#pragma once

#include <deque>
#include <functional>
#include <map>

#include "http/route.hpp"
#include "io/string_map.hpp"

namespace mortise::http {

/// An envoy.config.route.v3.RouteConfiguration.
class RouteTable {
 public:
  RouteTable(const config::Node& table, RouteContext context);
  RouteTable(const RouteTable&) = delete;
  RouteTable& operator=(const RouteTable&) = delete;

  /// The first route that matches in the request's virtual host, or null.
  const Route* match(Headers request) const;

 private:
  struct VirtualHost {
    VirtualHost(const config::Node& host, RouteContext& context) : level(host, context) {}

    RouteLevel level;
    std::deque<Route> routes;
  };

  using Domains = io::StringMap<const VirtualHost*>;
  /// The fixed parts of wildcards by their size, the longest first.
  using Wildcards = std::map<size_t, Domains, std::greater<>>;

  void add_domain(const config::Node& domain, const VirtualHost& host);
  const VirtualHost* find_host(Headers request) const;

  RouteLevel level_;
  std::deque<VirtualHost> hosts_;
  Domains exact_;
  Wildcards suffixes_;
  Wildcards prefixes_;
  const VirtualHost* any_ = nullptr;
};

}  // namespace mortise::http
