#pragma once

#include "http/observe/tracing.hpp"
#include "http/routing/forwarding.hpp"

namespace mortise::http {

/// What a route takes from its virtual host and its table. It must outlive the route.
struct RouteSurroundings {
  const RouteLevel& virtual_host;
  const RouteLevel& table;
  std::string stat_prefix;  ///< Such as "vhost.shop.".
  uint64_t buffer_limit;    ///< 0 for the connection's.
  bool most_specific_wins;
};

/// The limit on a request's body that a Route or a VirtualHost sets.
uint64_t read_body_limit(const config::Node& owner, uint64_t fallback);

/// An envoy.config.route.v3.Route.
class Route {
 public:
  Route(const config::Node& route, const RouteSurroundings& surroundings, RouteContext& context);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  const RouteMatch& match() const { return match_; }
  /// Null unless the route forwards.
  const Forwarding* forwarding() const { return forwarding_.get(); }
  /// Null if it leaves tracing to the manager.
  const TraceRules* tracing() const { return tracing_.get(); }

 private:
  friend class Routing;

  struct DirectResponse {
    unsigned status;
    std::string body;
    std::optional<Format> format;
  };

  void read_direct_response(const config::Node& action, const RouteContext& context);

  RouteMatch match_;
  RouteLevel level_;
  const RouteSurroundings& surroundings_;
  std::string name_;
  config::MetadataPtr metadata_;
  uint64_t buffer_limit_;
  std::unique_ptr<Forwarding> forwarding_;
  std::unique_ptr<Redirect> redirect_;
  std::unique_ptr<DirectResponse> direct_;
  std::unique_ptr<TraceRules> tracing_;
  std::unique_ptr<upstream::RouteStats> stats_;
};

struct VirtualCluster {
  std::string name;
  std::vector<HeaderMatcher> headers;
  upstream::RouteStats stats;
};

/// What has been decided for one request.
class Routing {
 public:
  /// No route.
  Routing() = default;
  /// Chooses among the route's clusters, and notes the route in `info`. `virtual_cluster` may be
  /// null.
  Routing(const Route& route, const VirtualCluster* virtual_cluster, StreamInfo& info);
  /// A redirect to HTTPS, which belongs to no route.
  static Routing to_tls();

  /// These are null where there is no such thing.
  const Route* route() const { return route_; }
  const Forwarding* forwarding() const { return route_ ? route_->forwarding() : nullptr; }
  const RouteLevel* level(mt_route_level level) const;
  const mt_route* view(StreamInfo& info, uint32_t default_buffer_limit);

  /// Applies the header changes and the rewrites.
  void prepare_request(const StreamInfo& info, bool tell_original) const;
  void prepare_response(const StreamInfo& info) const;
  /// Fills in what the route has to say.
  void steer(const StreamInfo& info, upstream::Steering& steering);

 private:
  void apply_edits(const HeaderEdits RouteLevel::* edits, Headers headers,
                   const StreamInfo& info) const;
  void describe_response(StreamInfo& info, mt_route& view) const;

  const Route* route_ = nullptr;
  const ClusterChoice* cluster_ = nullptr;
  const VirtualCluster* virtual_cluster_ = nullptr;
  const mt_route* view_ = nullptr;
  std::string_view set_cookie_;
  bool needs_tls_ = false;
};

}  // namespace mortise::http
