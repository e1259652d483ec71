#include "http/connection_manager.hpp"

namespace mortise::http {

ConnectionManager::ConnectionManager(const config::Node& config, net::ListenerFacts listener,
                                     const upstream::ClusterManager& clusters,
                                     plugin::Registry& registry, io::Workers& workers)
    : config_(config),
      listener_(std::move(listener)),
      clusters_(clusters),
      link_config_(config),
      workers_(workers, link_config_) {
  registry.add(*this);
}

net::NetworkFilter::Serve ConnectionManager::server() const {
  return [managers = workers_.handle()](auto connection, auto info) {
    ServerLink::serve(managers.local(), std::move(connection), std::move(info));
  };
}

void ConnectionManager::set_drain(std::optional<net::Drain> drain) {
  workers_.update([drain](WorkerManager& manager) { manager.set_drain(drain); });
}

void ConnectionManager::shed_memory(size_t at_least) {
  workers_.update([at_least](WorkerManager& manager) { manager.shed_memory(at_least); });
}

plugin::Consumer::Commit ConnectionManager::prepare(plugin::Builder& builder) {
  auto build_codec = [&](mt_protocol protocol, const config::Node& options) {
    if (link_config_.protocol.value_or(protocol) == protocol) {
      return net::Codec::build(builder, protocol, options);
    }
    options.accept();  // Envoy too ignores the options of a protocol that is not spoken.
    return std::shared_ptr<const net::Codec>();
  };
  const auto http1 = build_codec(MT_HTTP11, config_["http_protocol_options"]);
  const auto http2 = build_codec(MT_HTTP2, config_["http2_protocol_options"]);
  const std::shared_ptr<const StreamConfig> streams =
      io::destroyed_on_this_thread(std::make_unique<StreamConfig>(config_, config_["route_config"],
                                                                  listener_, builder, &clusters_));

  return [this, http1, http2, streams] {
    workers_.update([http1, http2, streams](WorkerManager& manager) {
      manager.stream_config = plugin::pin(&plugin::PinCount::streams, streams);
      const bool new_http1 = net::replace_codec(manager.http1, http1);
      const bool new_http2 = net::replace_codec(manager.http2, http2);
      if (!new_http1 && !new_http2) return;
      for (ServerLink& link : manager.links) link.follow_codec();
    });
  };
}

}  // namespace mortise::http
