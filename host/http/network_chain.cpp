#include "http/network_chain.hpp"

#include "http/connection_manager.hpp"

namespace mortise::http {
namespace {

/// Network filter plugins, and the connection manager after them if there is one.
class PluginChain final : public net::NetworkFilter, plugin::Consumer {
 public:
  PluginChain(std::vector<config::Node> filters, std::unique_ptr<net::NetworkFilter> next,
              plugin::Registry& registry, io::Workers& workers)
      : filters_(std::move(filters)), next_(std::move(next)), workers_(workers) {
    registry.add(*this);
  }

  Serve server() const override {
    return [sessions = workers_.handle()](auto connection, auto info) {
      NetworkSession::serve(sessions.local(), std::move(connection), std::move(info));
    };
  }
  void set_drain(std::optional<net::Drain> drain) override {
    if (next_) next_->set_drain(drain);
  }
  void shed_memory(size_t at_least) override {
    if (next_) next_->shed_memory(at_least);
  }

 private:
  Commit prepare(plugin::Builder& builder) override {
    auto chain = std::make_unique<SessionConfig>();
    for (const config::Node& filter : filters_) {
      const plugin::InstancePtr instance = builder.extension(MT_NETWORK_FILTER, filter);
      const auto vtable = instance->vtable<mt_network_filter>();
      const bool is_last = !next_ && &filter == &filters_.back();
      if (is_last != (vtable.data != nullptr)) {
        filter.fail(is_last ? "must be followed by a filter that serves connections"
                            : "must be the last filter in its chain");
      }
      chain->filters.push_back(
          {instance, vtable, AccessLogs(filter["typed_config"]["access_log"], builder)});
    }
    if (next_) chain->next = next_->server();
    return [this, built = std::shared_ptr<const SessionConfig>(
                      io::destroyed_on_this_thread(std::move(chain)))] {
      workers_.update([built](WorkerSessions& sessions) {
        sessions.config = plugin::pin(&plugin::PinCount::connections, built);
      });
    };
  }

  std::vector<config::Node> filters_;
  std::unique_ptr<net::NetworkFilter> next_;  ///< Or null.
  io::Slot<WorkerSessions> workers_;
};

}  // namespace

std::unique_ptr<net::NetworkFilter> make_network_filters(const config::Node& filters,
                                                         const net::ListenerFacts& listener,
                                                         const upstream::ClusterManager& clusters,
                                                         plugin::Registry& registry,
                                                         io::Workers& workers) {
  std::vector<config::Node> plugins;
  std::unique_ptr<net::NetworkFilter> manager;
  for (const config::Node& filter : filters.items()) {
    if (manager) filter.fail("follows a filter that must be the last in its chain");
    filter["name"];
    if (const config::Node any = filter["typed_config"]; any.type() == ConnectionManager::kType) {
      manager = std::make_unique<ConnectionManager>(any, listener, clusters, registry, workers);
    } else {
      plugins.push_back(filter);
    }
  }
  if (plugins.empty()) return manager;
  return std::make_unique<PluginChain>(std::move(plugins), std::move(manager), registry, workers);
}

}  // namespace mortise::http
