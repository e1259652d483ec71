#pragma once

#include "plugin/registry.hpp"
#include "upstream/health_monitor.hpp"
#include "upstream/outlier_detector.hpp"

namespace mortise::upstream {

/// One version of an envoy.config.cluster.v3.Cluster, on the main thread. It takes endpoints from
/// its type's plugin and keeps their health. Its config must outlive it.
class Cluster final : plugin::Consumer {
 public:
  /// Hears that `snapshot` or `is_warm` may have changed. It runs from the loop.
  using Observer = std::function<void(Cluster&)>;

  /// Starts no discovery. `earlier` is the version that it is to replace, or null. Throws
  /// config::Error.
  Cluster(const config::Node& config, net::TlsRole tls_role, plugin::Registry& registry,
          const Cluster* earlier, Observer observer);
  ~Cluster();

  void start();
  /// Whether it has had its first endpoints, and they their first checks.
  bool is_warm() const { return warm_; }
  /// What it needs in order to be warm.
  std::string_view awaits() const { return has_endpoints_ ? "health checks" : "endpoints"; }
  /// Whether start-up is to wait for it.
  bool delays_start() const { return delays_start_; }
  bool follows_zones() const {
    return !plugins_->balancing.weighs_localities && plugins_->balancing.may_route_by_zone;
  }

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
  void start_discovery();
  void stop_discovery();
  void set_members(std::vector<Member> members, const mt_assignment& policy);
  void on_probe(Endpoint& endpoint, bool changed);
  void note_change() { task_.schedule(); }
  void settle();
  Standing standing_of(const Member& member) const;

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
  io::Task task_{io::Callback::to<&Cluster::settle>(this)};
  bool delays_start_;
  bool removes_healthy_;
  bool excludes_unchecked_;
  bool has_endpoints_ = false;
  bool warm_ = false;
};

extern const mt_cluster_service kClusterService;

}  // namespace mortise::upstream
