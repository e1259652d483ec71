#include "upstream/cluster.hpp"

#include <map>

#include "io/log.hpp"
#include "plugin/configuring.hpp"

namespace mortise::upstream {

Cluster::Cluster(const config::Node& config, net::TlsRole tls_role, plugin::Registry& registry,
                 io::Slot<WorkerClusters>& workers)
    : config_(config),
      workers_(workers),
      settings_(std::make_shared<ClusterSettings>(config, tls_role)) {
  registry.add(*this);
}

Cluster::~Cluster() { stop(); }

plugin::InstancePtr Cluster::build_type(plugin::Builder& builder) const {
  const config::Node custom = config_["cluster_type"]["name"];
  const config::Node builtin = config_["type"];
  const std::string name =
      custom ? custom.string() : "envoy.cluster." + io::to_lower(builtin.string("STATIC"));
  builder.expect_factory(MT_CLUSTER_TYPE, name, custom ? custom : builtin);
  plugin::InstancePtr type = builder.named(MT_CLUSTER_TYPE, name, config_);
  plugin::Builder::require(type->vtable<mt_cluster_type>().start, *type, config_);
  return type;
}

plugin::InstancePtr Cluster::build_balancer(plugin::Builder& builder) const {
  plugin::InstancePtr balancer;
  const config::Node legacy = config_["lb_policy"];  // Envoy ignores it beside the newer field.
  const config::Node policies = config_["load_balancing_policy"]["policies"];
  // The first policy that a plugin provides is used. The last must be, if none before it is.
  for (const config::Node& policy : policies.items()) {
    const config::Node extension = policy["typed_extension_config"];
    const bool is_last = policy.value() == policies.item(policies.count() - 1).value();
    if (!balancer &&
        (is_last || builder.has_type(MT_LOAD_BALANCER, extension["typed_config"].type()))) {
      balancer = builder.extension(MT_LOAD_BALANCER, extension);
    } else {
      policy.accept();
    }
  }
  if (!balancer) {
    const std::string name =
        "envoy.load_balancing_policies." + io::to_lower(legacy.string("ROUND_ROBIN"));
    builder.expect_factory(MT_LOAD_BALANCER, name, legacy);
    balancer = builder.named(MT_LOAD_BALANCER, name, {});
  }
  const auto table = balancer->vtable<mt_load_balancer>();
  plugin::Builder::require(table.create_cursor && table.pick, *balancer, config_);
  return balancer;
}

plugin::Consumer::Commit Cluster::prepare(plugin::Builder& builder) {
  const plugin::InstancePtr type = build_type(builder);
  ClusterPlugins plugins{.balancer = build_balancer(builder)};
  const ProtocolNodes http(config_);
  if (http.fixed != MT_HTTP2) plugins.http1 = net::Codec::build(builder, MT_HTTP11, http.http1);
  if (http.fixed != MT_HTTP11) plugins.http2 = net::Codec::build(builder, MT_HTTP2, http.http2);
  return [this, type, plugins] {
    plugins_ = plugins;
    if (started_) publish();
    set_type(type);
  };
}

// The endpoints stay as they are until the new plugin publishes its own.
void Cluster::set_type(plugin::InstancePtr type) {
  if (type == type_) return;
  const bool was_started = started_;
  stop();
  type_ = std::move(type);
  if (was_started) start();
}

void Cluster::start() {
  started_ = true;
  type_->vtable<mt_cluster_type>().start(type_->config(), reinterpret_cast<mt_cluster*>(this));
}

void Cluster::stop() {
  if (!std::exchange(started_, false)) return;
  if (const auto stop = type_->vtable<mt_cluster_type>().stop) stop(type_->config());
}

void Cluster::set_endpoints(mt_endpoints endpoints) {
  std::map<std::pair<std::string_view, std::string_view>, std::shared_ptr<const Endpoint>> known;
  for (const auto& [endpoint, weight] : members_) {
    known[{endpoint->address.text(), endpoint->hostname}] = endpoint;
  }
  std::vector<Member> members;
  for (const mt_endpoint* item : std::span(endpoints.items, endpoints.count)) {
    const mt_endpoint given = plugin::read_sized(item);
    std::optional<net::Address> address = net::Address::parse(view(given.address));
    if (!address) {
      io::log(MT_LOG_WARNING, "upstream", "cluster ", settings_->name,
              " was given the malformed address ", io::quote(view(given.address)));
      continue;
    }
    auto kept = known.extract({address->text(), view(given.hostname)});
    members.push_back({kept ? std::move(kept.mapped())
                            : std::make_shared<Endpoint>(
                                  Endpoint{*std::move(address), std::string(view(given.hostname))}),
                       std::max(given.weight, 1U)});
  }
  const int64_t growth = std::ssize(members) - std::ssize(members_);
  settings_->stats[membership_total].add(growth);
  settings_->stats[membership_healthy].add(growth);
  members_ = std::move(members);
  publish();
}

void Cluster::publish() {
  const std::shared_ptr<const Snapshot> snapshot =
      io::destroyed_on_this_thread(std::make_unique<Snapshot>(settings_, plugins_, members_));
  workers_.update([snapshot](WorkerClusters& clusters) { clusters.update(snapshot); });
}

const mt_cluster_service kClusterService{
    .size = sizeof(mt_cluster_service),
    .read_address =
        [](const mt_config* address) {
          return plugin::Configuring::attempt(mt_str{}, [&](plugin::Configuring& call) {
            if (address == nullptr) call.place.fail("an endpoint has no address");
            return call.hold(net::Address(plugin::node_of(address)).text());
          });
        },
    .publish =
        [](mt_cluster* cluster, mt_endpoints endpoints) {
          reinterpret_cast<Cluster*>(cluster)->set_endpoints(endpoints);
        },
};

}  // namespace mortise::upstream
