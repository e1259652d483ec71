#include "net/listener.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "io/text.hpp"

namespace mortise::net {
namespace {

// In the order of ListenerStat.
constexpr std::array<stats::Definition, 12> kStats{{
    {"downstream_cx_total"},
    {"downstream_cx_active", stats::Kind::gauge},
    {"downstream_cx_destroy"},
    {"downstream_cx_length_ms", stats::Kind::histogram},
    {"downstream_cx_overflow"},
    {"downstream_cx_overload_reject"},
    {"downstream_global_cx_overflow"},
    {"downstream_pre_cx_timeout"},
    {"downstream_cx_transport_socket_connect_timeout"},
    {"no_filter_chain_match"},
    {"ssl.handshake", stats::Kind::rare_counter},
    {"ssl.connection_error", stats::Kind::rare_counter},
}};

}  // namespace

Listener::Listener(config::ResourcePtr resource, const NetworkFilterFactory& make_filter,
                   plugin::Registry& registry, const Listener* earlier,
                   std::function<void()> on_change)
    : resource_(std::move(resource)),
      config_(resource_->node()),
      on_change_(std::move(on_change)),
      listen_address_(config_["address"]),
      address_(listen_address_.address()),
      port_key_(address_.ip() && address_.port() == 0 ? io::concat(address_.text(), ' ', name())
                                                      : address_.text()),
      facts_{.stat_prefix =
                 io::concat("listener.", config_["stat_prefix"].string(address_.text()), '.'),
             .outbound = config_["traffic_direction"].string() == "OUTBOUND",
             .bypasses_overload = config_["bypass_overload_manager"].boolean()},
      settings_{
          .stats = stats::Group(facts_.stat_prefix, kStats),
          .limit_key = io::concat("envoy.resource_limits.listener.", name(), ".connection_limit"),
          .buffer_limit = read_buffer_limit(config_),
          .inspection_timeout = config_["listener_filters_timeout"].milliseconds(15'000),
          .continue_after_inspection_timeout =
              config_["continue_on_listener_filters_timeout"].boolean(),
          .accepts_per_turn = static_cast<uint32_t>(
              config_["max_connections_to_accept_per_socket_event"].integer(64)),
          .bypasses_overload =
              facts_.bypasses_overload || config_["ignore_global_conn_limit"].boolean()} {
  config_["metadata"].accept();
  config_["drain_type"];
  std::set<std::string> seen;
  for (const config::Node& chain : config_["filter_chains"].items()) {
    const config::Node match = chain["filter_chain_match"];
    const std::string signature = match ? match.signature() : "{}";
    if (!seen.insert(signature).second)
      match.fail("an earlier filter chain has the same match, so this one would never be chosen");
    settings_.matches.emplace_back(match);
    read_chain(chain, signature, make_filter, earlier);
  }
  if (const config::Node chain = config_["default_filter_chain"]) {
    chain["filter_chain_match"].accept();  // Envoy ignores it here.
    read_chain(chain, "default", make_filter, earlier);
  }
  if (chains_.empty()) config_.fail("needs a filter chain");
  for (size_t i = 0; i < chains_.size(); ++i) by_admission_[chains_[i].admission] = i;
  registry.add(*this);
}

void Listener::read_chain(const config::Node& chain, const std::string& match,
                          const NetworkFilterFactory& make_filter, const Listener* earlier) {
  chain["name"];
  chain["metadata"].accept();
  if (!chain["filters"]) chain.fail("needs a filter");
  auto tls = std::make_unique<TlsSource>(chain["transport_socket"], TlsRole::server,
                                         [this] { on_secrets(); });
  std::string admission =
      io::concat(port_key_, config_["listener_filters"].signature(), match, tls->signature());
  const Chain* before = earlier && earlier->by_admission_.contains(admission)
                            ? &earlier->chains_[earlier->by_admission_.at(admission)]
                            : nullptr;
  if (before) tls->inherit(*before->tls);
  chains_.push_back(
      {std::move(admission), std::move(tls),
       chain["transport_socket_connect_timeout"].milliseconds(60'000),
       make_filter(chain["filters"], facts_, before ? before->filter.get() : nullptr)});
}

plugin::Consumer::Commit Listener::prepare(plugin::Builder& builder) {
  auto filters = std::make_shared<ListenerFilters>();
  for (const config::Node& filter : config_["listener_filters"].items()) {
    const plugin::InstancePtr instance = builder.extension(MT_LISTENER_FILTER, filter);
    plugin::Builder::require(instance->vtable<mt_listener_filter>().inspect, *instance, filter);
    filters->instances.push_back(instance);
  }
  return [this, filters] {
    listener_filters_ = filters;
    publish();
  };
}

void Listener::start(std::shared_ptr<Port> port) {
  address_ = port->open(listen_address_);
  port_ = std::move(port);
  for (const Chain& chain : chains_) {
    chain.tls->start();
    chain.filter->start(on_change_);
  }
}

bool Listener::is_warm() const {
  return std::ranges::all_of(
      chains_, [](const Chain& chain) { return chain.tls->is_warm() && chain.filter->is_warm(); });
}

std::vector<config::Awaited> Listener::awaited() const {
  std::vector<config::Awaited> list;
  for (const Chain& chain : chains_) {
    chain.tls->add_awaited(list);
    chain.filter->add_awaited(list);
  }
  return list;
}

void Listener::activate(Listener* earlier) {
  for (const Chain& chain : chains_) {
    if (earlier && chain.filter->takes_over())
      earlier->chains_[earlier->by_admission_.at(chain.admission)].filter.reset();
    chain.filter->activate();
  }
  active_ = true;
  publish();
}

void Listener::on_secrets() {
  publish_task_.schedule_last();
  on_change_();
}

void Listener::publish() {
  if (!active_) return;
  auto config = std::make_shared<ListenerConfig>(settings_);
  for (const Chain& chain : chains_) {
    FilterChain built{chain.tls->context(), chain.handshake_timeout, chain.filter->server()};
    if (config->chains.size() < config->matches.size()) {
      config->chains.push_back(std::move(built));
    } else {
      config->default_chain = std::move(built);
    }
  }
  port_->configure(config, listener_filters_);
}

std::vector<NetworkFilter*> Listener::filters() const {
  std::vector<NetworkFilter*> all;
  for (const Chain& chain : chains_) {
    if (chain.filter) all.push_back(chain.filter.get());
  }
  return all;
}

}  // namespace mortise::net
