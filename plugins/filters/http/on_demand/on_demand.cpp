// envoy.filters.http.on_demand: holds a request while its route's cluster is fetched.

#include <mortise/filter.hpp>

namespace {

using mortise::services;

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : source(services.xds->read_source(setup.config["odcds"]["source"].raw())),
        timeout(setup.config["odcds"]["timeout"].duration(std::chrono::seconds(5))) {}

  const mt_config_source* source;  ///< Null if clusters are not to be fetched.
  std::chrono::milliseconds timeout;
};

class OnDemand : public mortise::Filter<::Settings, ::Settings> {
 public:
  mt_verdict on_request_headers(mortise::Headers /*headers*/, bool /*end*/) {
    const ::Settings& chosen = route_settings() ? *route_settings() : settings();
    const mt_route* route = services.route->route(raw());
    if (!chosen.source || !route || route->action != MT_ROUTE_FORWARD || route->cluster.size == 0)
      return MT_CONTINUE;
    // Whatever the result, the router comes next, and answers 503 if there is still no cluster.
    auto go_on = [](mt_owner*, void* self, mt_demand_result) {
      static_cast<OnDemand*>(self)->resume(MT_REQUEST);
    };
    return services.xds->demand_cluster(raw(), chosen.source, route->cluster,
                                        chosen.timeout.count(), go_on, this)
               ? MT_HOLD
               : MT_CONTINUE;
  }
};

constexpr const char* kName = "envoy.filters.http.on_demand";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.filters.http.on_demand.v3.OnDemand";
constexpr const char* kRouteType =
    "type.googleapis.com/envoy.extensions.filters.http.on_demand.v3.PerRouteConfig";

}  // namespace

MORTISE_PLUGIN(.name = "on_demand", .version = MORTISE_VERSION,
               .factories = {mortise::http_filter<OnDemand>(kName, kType),
                             mortise::http_filter_route<OnDemand>(kName, kRouteType)})
