#include "bootstrap.hpp"

#include <algorithm>
#include <cctype>

#include <Poco/Format.h>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"

namespace mortise::harness {
namespace {

using config::Yaml;

constexpr const char* kListener = R"(
static_resources:
  listeners:
  - name: test
    address: {socket_address: {address: 127.0.0.1, port_value: %hu}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: test
          http_filters:%s
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                route: {cluster: backend}
                typed_per_filter_config: %s
  clusters:)";

constexpr const char* kCluster = R"(
  - name: %s
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: %s
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %hu}}})";

std::string quoted(const std::string& text) { return nlohmann::json(text).dump(); }

/// The node on one line, so that it fits anywhere in the config however it was indented.
std::string flow_style(const Yaml& node) {
  if (node.kind == Yaml::Kind::null) return "null";
  if (node.kind == Yaml::Kind::scalar) {
    // Numbers and booleans must stay bare to keep their types.
    auto is_bare = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '+' || c == '-';
    };
    return !node.quoted && std::ranges::all_of(node.text, is_bare) ? node.text : quoted(node.text);
  }
  const bool is_map = node.kind == Yaml::Kind::mapping;
  std::string text = is_map ? "{" : "[";
  for (const Yaml::Entry& entry : node.entries) {
    if (is_map) text += quoted(entry.key) + ": ";
    text += flow_style(*entry.value) + ", ";
  }
  return text + (is_map ? "}" : "]");
}

std::string filter_items(std::string_view filters) {
  const Yaml::Ptr list = config::parse_yaml(filters, "filters");
  if (list->kind != Yaml::Kind::sequence && list->kind != Yaml::Kind::null) {
    throw std::runtime_error("filters must be a YAML list, as http_filters is");
  }
  std::string items;
  for (const Yaml::Entry& entry : list->entries) {
    items += "\n          - " + flow_style(*entry.value);
  }
  return items;
}

}  // namespace

std::string make_bootstrap(const Ports& ports, std::string_view filters,
                           std::string_view per_route) {
  std::string text = Poco::format(kListener, ports.listener, filter_items(filters),
                                  flow_style(*config::parse_yaml(per_route, "per_route")));
  for (const auto& [name, port] : ports.clusters) {
    text += Poco::format(kCluster, quoted(name), quoted(name), port);
  }
  return text;
}

}  // namespace mortise::harness
