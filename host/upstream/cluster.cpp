#include "upstream/cluster.hpp"

#include <algorithm>
#include <unordered_set>

#include "io/text.hpp"
#include "plugin/configuring.hpp"
#include "stats/lease.hpp"
#include "upstream/stat_prefix.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {

namespace {

/// Pools and requests hold a cluster's settings for as long as they count in its stats, so the
/// stats go with the last settings of that name.
std::shared_ptr<ClusterSettings> make_settings(const config::Node& cluster,
                                               const ClusterSettings* earlier) {
  const std::string prefix = stat_prefix_of(cluster);
  const std::array leases{stats::lease(prefix), stats::lease(prefix + "health_check."),
                          stats::lease(prefix + "outlier_detection.")};
  return {new ClusterSettings(cluster, earlier),
          [leases](const ClusterSettings* settings) { delete settings; }};
}

bool connects_differently(const config::Value& one, const config::Value& other) {
  constexpr std::array kFields{
      "transport_socket",      "transport_socket_matches", "typed_extension_protocol_options",
      "http_protocol_options", "http2_protocol_options",   "protocol_selection"};
  return std::ranges::any_of(kFields, [&](const char* field) {
    return config::Node(one.find(field)).signature() != config::Node(other.find(field)).signature();
  });
}

}  // namespace

/// What the type's plugin and its jobs know of the cluster. They may outlive it.
struct Cluster::Discovery final : plugin::Scope::Context {
  Cluster* cluster = nullptr;
  std::string name;
};

Cluster::Cluster(config::ResourcePtr resource, net::TlsRole tls_role, plugin::Registry& registry,
                 const Cluster* earlier, Observer observer)
    : resource_(std::move(resource)),
      config_(resource_->node()),
      observer_(std::move(observer)),
      settings_(make_settings(config_, earlier ? earlier->settings_.get() : nullptr)),
      transports_(config_, tls_role, earlier ? &earlier->transports_ : nullptr,
                  [this] { on_secrets(); }),
      roster_(earlier ? earlier->roster_ : std::make_shared<Roster>()),
      wants_fresh_endpoints_(earlier &&
                             connects_differently(*config_.value(), *earlier->config_.value())),
      delays_start_(config_["wait_for_warm_on_init"].boolean(true)),
      removes_healthy_(config_["ignore_health_on_host_removal"].boolean()),
      excludes_unchecked_(
          config_["common_lb_config"]["ignore_new_hosts_until_first_hc"].boolean()) {
  // What checks have found says nothing about another way of connecting.
  if (wants_fresh_endpoints_ && config_["health_checks"]) roster_ = std::make_shared<Roster>();
  adds_checks_ = earlier && !earlier->checks_;
  if (const config::Node detection = config_["outlier_detection"]) {
    outliers_ =
        std::make_unique<OutlierDetector>(detection, settings_->name, settings_->stat_prefix,
                                          io::Callback::to<&Cluster::note_change>(this));
    settings_->outliers = outliers_->rules();
  }
  if (const config::Node checks = config_["health_checks"]) {
    if (checks.count() > 1) checks.item(1).fail("a cluster can have only one health check");
    checks_ = std::make_unique<HealthMonitor>(checks.item(0), *settings_,
                                              std::bind_front(&Cluster::on_probe, this));
  }
  registry.add(*this);
}

Cluster::~Cluster() { stop_discovery(); }

plugin::InstancePtr Cluster::build_type(plugin::Builder& builder) const {
  const config::Node custom = config_["cluster_type"];
  const config::Node place = custom ? custom["name"] : config_["type"];
  const std::string name =
      custom ? place.string() : "envoy.cluster." + io::to_lower(place.string("STATIC"));
  plugin::InstancePtr type;
  if (const config::Node any = custom["typed_config"]; !any.type().empty()) {
    type = builder.claimed(MT_CLUSTER_TYPE, any, config_, settings_->stat_prefix);
  } else {
    builder.expect_factory(MT_CLUSTER_TYPE, name, place);
    type = builder.named(MT_CLUSTER_TYPE, name, config_, settings_->stat_prefix);
  }
  plugin::Builder::require(type->vtable<mt_cluster_type>().start, *type, config_);
  return type;
}

// Health checks choose their own protocol, whatever the cluster speaks.
Codecs Cluster::build_codecs(plugin::Builder& builder) const {
  const ProtocolNodes http(config_);
  Codecs codecs;
  if (http.fixed != Wire::http2 || checks_)
    codecs.http1 = net::Codec::build(builder, MT_HTTP11, http.http1, settings_->stat_prefix);
  if (http.fixed != Wire::http1 || checks_)
    codecs.http2 = net::Codec::build(builder, MT_HTTP2, http.http2, settings_->stat_prefix);
  return codecs;
}

plugin::Consumer::Commit Cluster::prepare(plugin::Builder& builder) {
  const auto plugins = std::make_shared<const ClusterPlugins>(
      ClusterPlugins{build_type(builder), Balancing(config_, builder), build_codecs(builder)});
  const bool type_picks = plugins->type->vtable<mt_cluster_type>().pick != nullptr;
  if (plugins->balancing.balancer_table.defers_to_cluster != type_picks) {
    config_["lb_policy"].fail(
        type_picks
            ? "this type of cluster picks its own endpoints, so its policy must be CLUSTER_PROVIDED"
            : "this type of cluster provides no balancer");
  }
  plugin::InstancePtr checker;
  if (checks_)
    checker = CheckRules::build_checker(config_["health_checks"].item(0), builder,
                                        settings_->stat_prefix);

  return [this, plugins, checker] {
    const bool restarts = discovery_ && plugins->type != plugins_->type;
    plugins_ = plugins;
    if (checks_) checks_->set_plugins(checker, plugins->codecs);
    // The endpoints stay as they are until the new plugin publishes its own.
    if (restarts) start_discovery();
    if (warm_) observer_(*this);
  };
}

void Cluster::start() {
  transports_.start();
  on_secrets();
}

void Cluster::on_secrets() {
  if (!transports_.is_warm()) return;
  if (!discovery_) return start_discovery();
  if (has_endpoints_) set_members(roster_->members, roster_->policy);
}

void Cluster::on_assignment_stale() {
  stats::named(settings_->stat_prefix + "assignment_stale", stats::Kind::counter).add();
  publish({.size = sizeof(mt_assignment)});
}

std::vector<config::Awaited> Cluster::awaited() const {
  std::vector<config::Awaited> list;
  transports_.add_awaited(list);
  if (assignments_) assignments_->add_awaited(list);
  if (list.empty() && !warm_)
    list.push_back({.what = has_endpoints_ ? "health checks" : "endpoints",
                    .name = settings_->name,
                    .since = resource_->received});
  return list;
}

void Cluster::start_discovery() {
  stop_discovery();
  const auto type = plugins_->type->vtable<mt_cluster_type>();
  heritage_ = std::make_shared<Discovery>();
  heritage_->cluster = this;
  heritage_->name = settings_->name;
  discovery_.emplace(*plugins_->type, type.state_size, type.stop);
  discovery_->get()->scope->heritage = heritage_;
  type.start(discovery_->get());
}

void Cluster::stop_discovery() {
  if (heritage_) heritage_->cluster = nullptr;
  assignments_.reset();
  discovery_.reset();
}

void Cluster::publish(const mt_assignment& assignment) {
  std::vector<Member> members = read_members(assignment.endpoints, *roster_, settings_->name);
  // An endpoint that discovery has lost but that passes its checks is more likely there than not.
  if (checks_ && !removes_healthy_ && has_endpoints_) {
    std::unordered_set<const Endpoint*> published;
    for (const Member& member : members) published.insert(member.endpoint.get());
    for (const Member& old : roster_->members) {
      if (published.contains(old.endpoint.get()) || old.skip_checks ||
          old.endpoint->health.failed_check)
        continue;
      members.emplace_back(old).leaving = true;
    }
  }
  has_endpoints_ = true;
  settings_->stats[membership_change].add();
  set_members(std::move(members), assignment);
}

void Cluster::set_members(std::vector<Member> members, const mt_assignment& policy) {
  for (Member& member : members) {
    member.tls = transports_.for_endpoint(member.metadata.get(), member.locality_metadata.get());
    Health& health = member.endpoint->health;
    const bool is_checked = checks_ && !member.skip_checks;
    if (health.since_ms == 0) {
      health.since_ms = io::Loop::current().now();
      health.unchecked = health.failed_check = is_checked;
    } else if (is_checked && adds_checks_) {
      health.unchecked = true;  // It goes on serving the earlier version meanwhile.
    } else if (!is_checked) {
      health.unchecked = health.failed_check = health.check_timed_out = health.degraded = false;
    }
    if (!outliers_) health.ejected = false;
  }
  adds_checks_ = false;
  roster_ = std::make_shared<Roster>(std::move(members), policy);
  if (outliers_) outliers_->set_roster(roster_);
  if (checks_) checks_->set_roster(*roster_, transports_);
  note_change();
}

void Cluster::on_probe(Endpoint& endpoint, bool changed) {
  if (outliers_ && changed && !endpoint.health.failed_check) outliers_->on_passed_check(endpoint);
  if (changed) note_change();
}

void Cluster::settle() {
  auto has_left = [](const Member& member) {
    return member.leaving && member.endpoint->health.failed_check;
  };
  if (std::ranges::any_of(roster_->members, has_left)) {
    std::vector<Member> members = roster_->members;
    std::erase_if(members, has_left);
    return set_members(std::move(members), roster_->policy);
  }
  warm_ =
      warm_ || (has_endpoints_ && std::ranges::none_of(roster_->members, [](const Member& member) {
                  return member.endpoint->health.unchecked;
                }));
  observer_(*this);
}

Standing Cluster::standing_of(const Member& member) const {
  const Health& health = member.endpoint->health;
  if (member.status == MT_HEALTH_DRAINING || (health.unchecked && excludes_unchecked_))
    return Standing::excluded;
  if (health.failed_check || health.ejected || member.status == MT_HEALTH_UNHEALTHY ||
      member.status == MT_HEALTH_TIMEOUT)
    return Standing::unhealthy;
  return health.degraded || member.status == MT_HEALTH_DEGRADED ? Standing::degraded
                                                                : Standing::healthy;
}

std::shared_ptr<const Snapshot> Cluster::snapshot(const LocalZones* local_zones) const {
  std::vector<Standing> standings;
  standings.reserve(roster_->members.size());
  for (const Member& member : roster_->members) standings.push_back(standing_of(member));
  const ClusterStats& stats = settings_->stats;
  stats::set(stats[membership_total], std::ssize(standings));
  stats::set(stats[membership_healthy], std::ranges::count(standings, Standing::healthy));
  stats::set(stats[membership_degraded], std::ranges::count(standings, Standing::degraded));
  stats::set(stats[membership_excluded], std::ranges::count(standings, Standing::excluded));
  return io::destroyed_on_this_thread(std::make_unique<Snapshot>(
      Snapshot::Parts{settings_, plugins_, roster_, std::move(standings), transports_.fallback()},
      local_zones));
}

/// The functions of mt_cluster_service.
struct ClusterService {
  static Cluster::Discovery* of(mt_owner* owner) {
    return dynamic_cast<Cluster::Discovery*>(plugin::Owner::from(owner).scope->heritage.get());
  }

  static const mt_assignment* read_assignment(const mt_config* node, bool allow_names) {
    return plugin::attach<mt_assignment>([&](const plugin::Configuring&) {
      return std::shared_ptr<const mt_assignment>(
          std::make_shared<Assignment>(plugin::node_of(node), allow_names));
    });
  }

  static void publish(mt_owner* owner, const mt_assignment* assignment) {
    if (of(owner) && of(owner)->cluster)
      of(owner)->cluster->publish(plugin::read_sized(assignment));
  }

  static void follow(mt_owner* owner, const mt_config_source* source, mt_str name,
                     mt_assignment_callback received) {
    if (!of(owner) || !of(owner)->cluster) return;
    Cluster& cluster = *of(owner)->cluster;
    mt_owner* discovery = cluster.discovery_ ? cluster.discovery_->get() : nullptr;
    cluster.assignments_ = reinterpret_cast<const config::Source*>(source)->subscribe(
        {.type = config::ResourceType::endpoints,
         .name = std::string(view(name)),
         .stat_prefix = cluster.settings_->stat_prefix,
         .wants_fresh = std::exchange(cluster.wants_fresh_endpoints_, false),
         .on_resource =
             [&cluster, discovery, received](const config::ResourcePtr& resource) {
               const io::Millis lifetime =
                   resource->node()["policy"]["endpoint_stale_after"].milliseconds();
               const Assignment assignment(resource->node(), /*allow_names=*/false);
               resource->node().refuse_unread();
               received(discovery, &assignment);
               cluster.stale_timer_.stop();
               cluster.stale_timer_.start_unless_zero(lifetime);
             },
         .on_settled =
             [&cluster, discovery, received] {
               if (!cluster.has_endpoints_) received(discovery, nullptr);
             }});
  }

  static mt_str name(mt_owner* owner) { return of(owner) ? str(of(owner)->name) : mt_str{}; }

  static mt_capacity capacity(mt_str name) {
    WorkerClusters* clusters = WorkerClusters::current();
    const WorkerCluster* cluster = clusters ? clusters->find(view(name)) : nullptr;
    return cluster ? cluster->snapshot().whole().capacity() : mt_capacity{};
  }
};

const mt_cluster_service kClusterService{.size = sizeof(mt_cluster_service),
                                         .read_assignment = ClusterService::read_assignment,
                                         .publish = ClusterService::publish,
                                         .name = ClusterService::name,
                                         .capacity = ClusterService::capacity,
                                         .follow = ClusterService::follow};

}  // namespace mortise::upstream
