#pragma once

#include "plugin/registry.hpp"
#include "upstream/health_monitor.hpp"
#include "upstream/outlier_detector.hpp"

namespace mortise::upstream {

/// One version of an envoy.config.cluster.v3.Cluster, on the main thread. It takes endpoints from
/// its type's plugin and keeps their health.
class Cluster final : plugin::Consumer {
 public:
  /// Hears that `snapshot` or `is_warm` may have changed. It runs from the loop.
  using Observer = std::function<void(Cluster&)>;

  /// Starts no discovery. `earlier` is the version that it is to replace, or null. Throws
  /// config::Error.
  Cluster(config::ResourcePtr resource, net::TlsRole tls_role, plugin::Registry& registry,
          const Cluster* earlier, Observer observer);
  ~Cluster();

  void start();
  /// Whether it has had its secrets, then its first endpoints, and they their first checks.
  bool is_warm() const { return warm_; }
  /// What it needs in order to be warm.
  std::vector<config::Awaited> awaited() const;
  /// Whether start-up is to wait for it.
  bool delays_start() const { return delays_start_; }
  bool follows_zones() const {
    return !plugins_->balancing.weighs_localities && plugins_->balancing.may_route_by_zone;
  }

  const config::ResourcePtr& resource() const { return resource_; }
  const ClusterSettings& settings() const { return *settings_; }
  const Roster& roster() const { return *roster_; }
  /// `local_zones` may be null.
  std::shared_ptr<const Snapshot> snapshot(const LocalZones* local_zones) const;

  void publish(const mt_assignment& assignment);

 private:
  struct Discovery;
  friend struct ClusterService;

  Commit prepare(plugin::Builder& builder) override;
  plugin::InstancePtr build_type(plugin::Builder& builder) const;
  Codecs build_codecs(plugin::Builder& builder) const;
  void on_secrets();
  void on_assignment_stale();
  void start_discovery();
  void stop_discovery();
  void set_members(std::vector<Member> members, const mt_assignment& policy);
  void on_probe(Endpoint& endpoint, bool changed);
  void note_change() { task_.schedule(); }
  void settle();
  Standing standing_of(const Member& member) const;

  config::ResourcePtr resource_;
  config::Node config_;
  Observer observer_;
  std::shared_ptr<ClusterSettings> settings_;
  Transports transports_;
  std::shared_ptr<const ClusterPlugins> plugins_;
  std::shared_ptr<const Roster> roster_;
  std::unique_ptr<OutlierDetector> outliers_;  ///< Or null.
  std::unique_ptr<HealthMonitor> checks_;      ///< Or null.
  std::optional<plugin::JobHandle> discovery_;
  std::shared_ptr<Discovery> heritage_;
  std::unique_ptr<config::Subscription> assignments_;  ///< Or null.
  io::Timer stale_timer_{io::Callback::to<&Cluster::on_assignment_stale>(this)};
  io::Task task_{io::Callback::to<&Cluster::settle>(this)};
  /// The endpoints that its earlier version knew may not suit its new transport or protocol.
  bool wants_fresh_endpoints_;
  bool delays_start_;
  bool removes_healthy_;
  bool excludes_unchecked_;
  bool adds_checks_;  ///< The endpoints that it inherits have never been checked.
  bool has_endpoints_ = false;
  bool warm_ = false;
};

extern const mt_cluster_service kClusterService;

}  // namespace mortise::upstream
