#include "net/listener.hpp"

#include <array>
#include <set>

#include "io/text.hpp"
#include "net/tls_context.hpp"

namespace mortise::net {
namespace {

// In the order of ListenerStat.
constexpr std::array<stats::Definition, 11> kStats{{
    {"downstream_cx_total"},
    {"downstream_cx_active", stats::Kind::gauge},
    {"downstream_cx_destroy"},
    {"downstream_cx_length_ms", stats::Kind::histogram},
    {"downstream_cx_overload_reject"},
    {"downstream_global_cx_overflow"},
    {"downstream_pre_cx_timeout"},
    {"downstream_cx_transport_socket_connect_timeout"},
    {"no_filter_chain_match"},
    {"ssl.handshake", stats::Kind::rare_counter},
    {"ssl.connection_error", stats::Kind::rare_counter},
}};

}  // namespace

Listener::Listener(const config::Node& config, const NetworkFilterFactory& make_filter,
                   plugin::Registry& registry, io::Workers& workers)
    : config_(config),
      name_(config["name"].string()),
      listen_address_(config["address"]),
      address_(listen_address_.address()),
      facts_{.stat_prefix =
                 io::concat("listener.", config["stat_prefix"].string(address_.text()), '.'),
             .outbound = config["traffic_direction"].string() == "OUTBOUND",
             .bypasses_overload = config["bypass_overload_manager"].boolean()},
      worker_count_(workers.count()),
      acceptors_(workers, read_config(make_filter)) {
  config["metadata"].accept();
  config["drain_type"];
  registry.add(*this);
}

std::shared_ptr<const ListenerConfig> Listener::read_config(
    const NetworkFilterFactory& make_filter) {
  auto result = std::make_shared<ListenerConfig>(ListenerConfig{
      .stats = stats::Group(facts_.stat_prefix, kStats),
      .buffer_limit = read_buffer_limit(config_),
      .inspection_timeout = config_["listener_filters_timeout"].milliseconds(15'000),
      .continue_after_inspection_timeout =
          config_["continue_on_listener_filters_timeout"].boolean(),
      .accepts_per_turn =
          static_cast<uint32_t>(config_["max_connections_to_accept_per_socket_event"].integer(64)),
      .bypasses_overload =
          facts_.bypasses_overload || config_["ignore_global_conn_limit"].boolean()});

  std::set<std::string> seen;
  for (const config::Node& chain : config_["filter_chains"].items()) {
    const config::Node match = chain["filter_chain_match"];
    if (!seen.insert(match ? config::to_json(*match.value()) : "{}").second) {
      match.fail("an earlier filter chain has the same match, so this one would never be chosen");
    }
    result->matches.emplace_back(match);
    result->chains.push_back(read_chain(chain, make_filter));
  }
  if (const config::Node chain = config_["default_filter_chain"]) {
    chain["filter_chain_match"].accept();  // Envoy ignores it here.
    result->default_chain = read_chain(chain, make_filter);
  }
  if (result->chains.empty() && !result->default_chain) config_.fail("needs a filter chain");
  return result;
}

FilterChain Listener::read_chain(const config::Node& chain,
                                 const NetworkFilterFactory& make_filter) {
  chain["name"];
  chain["metadata"].accept();
  if (!chain["filters"]) chain.fail("needs a filter");
  filters_.push_back(make_filter(chain["filters"], facts_));
  return {.tls = TlsContext::read(chain["transport_socket"], TlsRole::server),
          .handshake_timeout = chain["transport_socket_connect_timeout"].milliseconds(60'000),
          .serve = filters_.back()->server()};
}

plugin::Consumer::Commit Listener::prepare(plugin::Builder& builder) {
  auto filters = std::make_shared<ListenerFilters>();
  for (const config::Node& filter : config_["listener_filters"].items()) {
    const plugin::InstancePtr instance = builder.extension(MT_LISTENER_FILTER, filter);
    plugin::Builder::require(instance->vtable<mt_listener_filter>().inspect, *instance, filter);
    filters->instances.push_back(instance);
  }
  return [this, filters] {
    acceptors_.update([filters](Acceptor& acceptor) { acceptor.set_filters(filters); });
  };
}

void Listener::listen() {
  sockets_ = listen_address_.listen(worker_count_);
  address_ = Address::of_socket(sockets_.front().get());
}

void Listener::stop() {
  stopped_ = true;
  acceptors_.update([](Acceptor& acceptor) { acceptor.stop(); });
}

void Listener::set_paused(bool paused) {
  acceptors_.update([paused](Acceptor& acceptor) { acceptor.set_paused(paused); });
}

void Listener::start() {
  auto sockets = std::make_shared<std::vector<io::Descriptor>>(std::move(sockets_));
  acceptors_.update([sockets](Acceptor& acceptor) {
    acceptor.start(std::move((*sockets)[io::Workers::index()]));
  });
}

}  // namespace mortise::net
