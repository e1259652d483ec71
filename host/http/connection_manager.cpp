#include "http/connection_manager.hpp"

#include <algorithm>

namespace mortise::http {
namespace {

bool is_access_rule(std::string_view type) {
  constexpr std::array kFilters{"basic_auth", "ext_authz", "jwt_authn", "rbac"};
  return std::ranges::any_of(kFilters, [&](const char* filter) {
    return type.starts_with(io::concat("envoy.extensions.filters.http.", filter, '.'));
  });
}

}  // namespace

ConnectionManager::ConnectionManager(const config::Node& config, net::ListenerFacts listener,
                                     const Facilities& facilities, const ConnectionManager* earlier)
    : config_(config),
      listener_(std::move(listener)),
      facilities_(facilities),
      link_config_(config),
      routes_(config, facilities.clusters, [this] { return rebuild(); }),
      workers_(earlier
                   ? earlier->workers_
                   : std::make_shared<io::Slot<WorkerManager>>(facilities.workers, link_config_)),
      codec_options_(io::concat(config["http_protocol_options"].signature(), ' ',
                                config["http2_protocol_options"].signature())),
      keeps_codecs_(earlier && earlier->codec_options_ == codec_options_) {
  facilities.registry.add(*this);
}

std::string ConnectionManager::binding_terms(const config::Node& config) {
  std::string terms = config["codec_type"].string();
  config::walk(*config.value(), [&](const config::Value& value) {
    if (value.packing && is_access_rule(value.packing->type))
      terms += config::to_json(*value.parent);
  });
  return terms;
}

net::NetworkFilter::Serve ConnectionManager::server() const {
  return [managers = workers_->handle()](auto connection, auto info) {
    if (WorkerManager* manager = managers.local())
      ServerLink::serve(*manager, std::move(connection), std::move(info));
  };
}

void ConnectionManager::start(const std::function<void()>& on_change) {
  routes_.start(build_.streams->cluster_names, on_change);
}

void ConnectionManager::activate() {
  active_ = true;
  workers_->update(
      [config = link_config_](WorkerManager& manager) { manager.link_config = config; });
  publish();
}

void ConnectionManager::set_drain(std::optional<net::Drain> drain) {
  workers_->update([drain](WorkerManager& manager) { manager.set_drain(drain); });
}

void ConnectionManager::shed_memory(size_t at_least) {
  workers_->update([at_least](WorkerManager& manager) { manager.shed_memory(at_least); });
}

plugin::Consumer::Commit ConnectionManager::prepare(plugin::Builder& builder) {
  auto build_codec = [&](mt_protocol protocol, const config::Node& options) {
    if (link_config_.protocol.value_or(protocol) == protocol) {
      return net::Codec::build(builder, protocol, options);
    }
    options.accept();  // Envoy too ignores the options of a protocol that is not spoken.
    return std::shared_ptr<const net::Codec>();
  };
  // Clusters come and go, so their names are checked only when routes are first seen, and not at a
  // reload.
  const bool checks_clusters = std::exchange(checks_clusters_, false);
  const Build build{build_codec(MT_HTTP11, config_["http_protocol_options"]),
                    build_codec(MT_HTTP2, config_["http2_protocol_options"]),
                    io::destroyed_on_this_thread(std::make_unique<StreamConfig>(
                        config_, routes_.routes(), listener_, builder,
                        checks_clusters ? &facilities_.clusters : nullptr))};
  last_named_ =
      std::shared_ptr<const RouteSource::Names>(build.streams, &build.streams->cluster_names);

  return [this, build] {
    build_ = build;
    facilities_.clusters.note_use({build.streams, &build.streams->cluster_names});
    if (active_) publish();
  };
}

RouteSource::Build ConnectionManager::rebuild() {
  checks_clusters_ = routes_.routes()["validate_clusters"].boolean(false);
  Commit commit = facilities_.registry.rebuild(*this);
  return {last_named_.lock(), std::move(commit)};
}

void ConnectionManager::publish() {
  workers_->update(
      [build = build_, keeps_codecs = std::exchange(keeps_codecs_, true)](WorkerManager& manager) {
        manager.stream_config = plugin::pin(&plugin::PinCount::streams, build.streams);
        const bool new_http1 = net::replace_codec(manager.http1, build.http1, keeps_codecs);
        const bool new_http2 = net::replace_codec(manager.http2, build.http2, keeps_codecs);
        if (!new_http1 && !new_http2) return;
        for (ServerLink& link : manager.links) link.follow_codec();
      });
}

}  // namespace mortise::http
