#include "xds/server.hpp"

#include "io/text.hpp"

namespace mortise::xds {

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Server::Server(const config::Node& source, const Json& identity, upstream::ClusterManager& manager)
    : node(&identity),
      clusters(&manager),
      is_aggregated(source["api_type"].string().starts_with("AGGREGATED")),
      sends_node_once(source["set_node_on_first_message_only"].boolean()),
      refresh_delay(source["refresh_delay"].milliseconds()),
      request_timeout(source["request_timeout"].milliseconds(1000)) {
  const std::string type = source["api_type"].string();
  if (type.empty()) source["api_type"].fail("is required: GRPC, DELTA_GRPC or REST");
  protocol = type == "REST"                 ? Protocol::rest
             : type.ends_with("DELTA_GRPC") ? Protocol::delta
                                            : Protocol::state_of_the_world;
  if (const config::Node version = source["transport_api_version"]; version.string() == "V2")
    version.fail("only V3 is supported");
  if (!identity.contains("id") || !identity.contains("cluster"))
    source.fail(
        "a management server needs node.id and node.cluster, or --service-node and "
        "--service-cluster");

  const config::Node targets =
      source[protocol == Protocol::rest ? "cluster_names" : "grpc_services"];
  if (targets.count() != 1)
    targets.fail(protocol == Protocol::rest ? "needs exactly one of cluster_names"
                                            : "needs exactly one of grpc_services");
  config::Node name = targets.item(0);
  if (protocol == Protocol::rest) {
    if (refresh_delay == 0) source.fail("REST needs a refresh_delay");
  } else {
    const config::Node service = targets.item(0);
    const config::Node grpc = service["envoy_grpc"];
    if (!grpc) service.fail("needs envoy_grpc, which names a cluster");
    name = grpc["cluster_name"];
    authority = grpc["authority"].string();
    const config::Node backoff = grpc["retry_policy"]["retry_back_off"];
    first_backoff = backoff["base_interval"].milliseconds(first_backoff);
    longest_backoff =
        backoff["max_interval"].milliseconds(backoff ? first_backoff * 10 : longest_backoff);
    for (const config::Node& entry : service["initial_metadata"].items()) {
      const auto& [key, value] =
          metadata.emplace_back(io::to_lower(entry["key"].string()), entry["value"].string());
      if (!mt_header_name_valid(str(key)) || !mt_header_value_valid(str(value)))
        entry.fail("is not a valid header");
    }
    if (const config::Node limit = source["rate_limit_settings"]) {
      request_burst = limit["max_tokens"].integer(100);
      request_spacing =
          static_cast<io::Millis>(std::min(1000 / limit["fill_rate"].number(10), 1e9));
    }
  }
  cluster = name.string();
  manager.expect_cluster_soon(name);
  if (authority.empty()) authority = cluster;
}

Call::Headers Server::headers(const std::string& path) const {
  Call::Headers all{
      {":method", "POST"}, {":scheme", "http"}, {":path", path}, {":authority", authority}};
  if (protocol == Protocol::rest) {
    all.emplace_back("content-type", "application/json");
  } else {
    all.insert(all.end(), {{"content-type", "application/grpc"}, {"te", "trailers"}});
  }
  all.insert(all.end(), metadata.begin(), metadata.end());
  return all;
}

}  // namespace mortise::xds
