#include "http/network_chain.hpp"

#include "http/network_session.hpp"

namespace mortise::http {
namespace {

class NetworkChain final : public net::NetworkFilter, plugin::Consumer {
 public:
  NetworkChain(const Facilities& facilities, const config::Node& filters,
               const net::ListenerFacts& listener, const NetworkChain* earlier);

  Serve server() const override;
  void start(const std::function<void()>& on_change) override {
    if (manager_) manager_->start(on_change);
  }
  bool is_warm() const override { return !manager_ || manager_->routes().is_warm(); }
  void add_awaited(std::vector<config::Awaited>& list) const override {
    if (manager_) manager_->routes().add_awaited(list);
  }
  void activate() override;
  bool takes_over() const override { return takes_over_; }
  void set_drain(std::optional<net::Drain> drain) override {
    if (manager_) manager_->set_drain(drain);
  }
  void shed_memory(size_t at_least) override {
    if (manager_) manager_->shed_memory(at_least);
  }

 private:
  Commit prepare(plugin::Builder& builder) override;
  void publish();

  std::vector<config::Node> plugins_;
  /// Connections can pass from one version to the next only if these are equal.
  std::string terms_;
  bool takes_over_;
  bool active_ = false;
  std::unique_ptr<ConnectionManager> manager_;         ///< Or null.
  std::shared_ptr<io::Slot<WorkerSessions>> workers_;  ///< Null without plugins. Versions share it.
  std::shared_ptr<const SessionConfig> build_;
};

NetworkChain::NetworkChain(const Facilities& facilities, const config::Node& filters,
                           const net::ListenerFacts& listener, const NetworkChain* earlier) {
  config::Node manager;
  for (const config::Node& filter : filters.items()) {
    if (manager) filter.fail("follows a filter that must be the last in its chain");
    filter["name"];
    if (const config::Node any = filter["typed_config"]; any.type() == ConnectionManager::kType) {
      manager = any;
      terms_ += "http " + ConnectionManager::binding_terms(any);
    } else {
      plugins_.push_back(filter);
      terms_ += filter.signature();
    }
  }
  takes_over_ = earlier && earlier->terms_ == terms_;
  if (!takes_over_) earlier = nullptr;
  if (manager)
    manager_ = std::make_unique<ConnectionManager>(manager, listener, facilities,
                                                   earlier ? earlier->manager_.get() : nullptr);
  if (plugins_.empty()) return;
  workers_ =
      earlier ? earlier->workers_ : std::make_shared<io::Slot<WorkerSessions>>(facilities.workers);
  facilities.registry.add(*this);
}

net::NetworkFilter::Serve NetworkChain::server() const {
  if (!workers_) return manager_->server();
  return [handle = workers_->handle()](auto connection, auto info) {
    if (WorkerSessions* sessions = handle.local())
      NetworkSession::serve(*sessions, std::move(connection), std::move(info));
  };
}

void NetworkChain::activate() {
  active_ = true;
  if (manager_) manager_->activate();
  if (workers_) publish();
}

plugin::Consumer::Commit NetworkChain::prepare(plugin::Builder& builder) {
  auto chain = std::make_unique<SessionConfig>();
  for (const config::Node& filter : plugins_) {
    const plugin::InstancePtr instance = builder.extension(MT_NETWORK_FILTER, filter);
    const auto vtable = instance->vtable<mt_network_filter>();
    const bool is_last = !manager_ && &filter == &plugins_.back();
    if (is_last != (vtable.data != nullptr)) {
      filter.fail(is_last ? "must be followed by a filter that serves connections"
                          : "must be the last filter in its chain");
    }
    chain->filters.push_back(
        {instance, vtable, AccessLogs(filter["typed_config"]["access_log"], builder)});
  }
  if (manager_) chain->next = manager_->server();
  return [this, build = std::shared_ptr<const SessionConfig>(
                    io::destroyed_on_this_thread(std::move(chain)))] {
    build_ = build;
    if (active_) publish();
  };
}

void NetworkChain::publish() {
  workers_->update([build = build_](WorkerSessions& sessions) {
    sessions.config = plugin::pin(&plugin::PinCount::connections, build);
  });
}

}  // namespace

std::unique_ptr<net::NetworkFilter> make_network_filters(const Facilities& facilities,
                                                         const config::Node& filters,
                                                         const net::ListenerFacts& listener,
                                                         const net::NetworkFilter* earlier) {
  return std::make_unique<NetworkChain>(facilities, filters, listener,
                                        dynamic_cast<const NetworkChain*>(earlier));
}

}  // namespace mortise::http
