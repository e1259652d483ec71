#include "upstream/health_monitor.hpp"

#include "io/text.hpp"
#include "upstream/cluster_facts.hpp"
#include "upstream/origin.hpp"
#include "upstream/worker_clusters.hpp"

namespace mortise::upstream {
namespace {

// clang-format off
#define MORTISE_CHECK_STATS(X) \
  X(attempt, counter) \
  X(success, counter) \
  X(failure, counter) \
  X(network_failure, counter) \
  X(healthy, gauge) \
  X(degraded, gauge)
// clang-format on

enum CheckStat : uint8_t { MORTISE_CHECK_STATS(MORTISE_STAT_ENUMERATOR) };
constexpr std::array kStats{MORTISE_CHECK_STATS(MORTISE_STAT_DEFINITION)};

}  // namespace

/// The checks of one endpoint.
class HealthMonitor::Session {
 public:
  /// What a probe and its jobs know of the session. They may outlive it.
  struct Target final : FixedTarget {
    Pool* pool(mt_upstream_protocol protocol) override {
      return session ? &session->pool(protocol) : nullptr;
    }

    Session* session = nullptr;
  };

  Session(HealthMonitor& monitor, const Member& member, Member probed)
      : monitor_(monitor), member_(member), probed_(std::move(probed)) {
    show_health();
    // An endpoint that an earlier version of the cluster checked keeps the result for now.
    timer_.start(io::random_below(monitor.rules_.initial_jitter));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    end_probe();
    drop_pool();
  }

  bool probes_as(const Member& other) const {
    return probed_.tls == other.tls && probed_.check_hostname == other.check_hostname &&
           probed_.endpoint->address.text() == other.endpoint->address.text();
  }

  void report(mt_probe_result result) {
    result_ = result;
    end_probe();
    conclusion_.schedule();
  }

  void follow_codecs() {
    if (pool_) pool_->follow(monitor_.probe_settings_, monitor_.codecs_, false);
  }

 private:
  Pool& pool(mt_upstream_protocol protocol) {
    const Wire wire = protocol == MT_UPSTREAM_BYTES   ? Wire::bytes
                      : protocol == MT_UPSTREAM_HTTP2 ? Wire::http2
                                                      : Wire::http1;
    if (!pool_ || pool_->key().wire != wire) {
      drop_pool();
      pool_ = io::make_local<Pool>(probed_, Pool::Key{wire});
      WorkerClusters::current()->keep_track_of(*pool_);
      follow_codecs();
    }
    return *pool_;
  }

  void drop_pool() {
    if (pool_) pool_->abort_links("");
    pool_ = {};
  }

  void on_timer() {
    if (!probe_) return start_probe();
    timed_out_ = true;
    report(MT_PROBE_UNREACHABLE);
  }

  void start_probe() {
    monitor_.stats_[attempt].add();
    timed_out_ = false;
    timer_.start(monitor_.rules_.timeout);
    const auto checker = monitor_.checker_->vtable<mt_health_checker>();
    probe_.emplace(*monitor_.checker_, checker.state_size, checker.finish);
    target_ = std::make_shared<Target>();
    target_->session = this;
    plugin::Job& job = *probe_->get();
    job.scope->heritage = target_;
    auto copy = [&](std::string_view text) { return str(job.memory().copy(text)); };
    const ProbedCluster known_to_checker(*monitor_.probe_settings_);
    checker.start(&job, job.memory().make<mt_probe_target>(mt_probe_target{
                            sizeof(mt_probe_target), copy(monitor_.probe_settings_->name),
                            copy(probed_.endpoint->address.text()), copy(probed_.check_hostname),
                            probed_.tls != nullptr}));
  }

  void end_probe() {
    if (target_) target_->session = nullptr;
    probe_.reset();
    timer_.stop();
  }

  void conclude() {
    const CheckRules& rules = monitor_.rules_;
    const bool passed = result_ == MT_PROBE_HEALTHY || result_ == MT_PROBE_DEGRADED;
    monitor_.stats_[passed ? success : failure].add();
    if (result_ == MT_PROBE_UNREACHABLE) monitor_.stats_[network_failure].add();
    if (result_ == MT_PROBE_UNREACHABLE || !rules.reuses_connection) drop_pool();

    Health& health = member_.endpoint->health;
    const Health before = health;
    const bool flipped = rules.judge(health, result_);
    if (flipped && passed) health.since_ms = io::Loop::current().now();
    health.check_timed_out = timed_out_ && health.failed_check;
    show_health();
    monitor_.events_.log(member_, before, result_, timed_out_);
    timer_.start(rules.next_delay(health, flipped, monitor_.traffic_.value() != 0));
    monitor_.observer_(*member_.endpoint,
                       flipped || before.unchecked || before.degraded != health.degraded);
  }

  void show_health() {
    const Health& health = member_.endpoint->health;
    healthy_.reset();
    degraded_.reset();
    if (!health.failed_check) healthy_.emplace(monitor_.stats_[healthy]);
    if (health.degraded) degraded_.emplace(monitor_.stats_[degraded]);
  }

  HealthMonitor& monitor_;
  Member member_;
  Member probed_;  ///< With an Endpoint of its own, so that probes are not counted as traffic.
  io::LocalRef<Pool> pool_;
  std::optional<plugin::JobHandle> probe_;
  std::shared_ptr<Target> target_;
  io::Timer timer_{
      io::Callback::to<&Session::on_timer>(this)};  ///< The interval, then the timeout.
  io::Task conclusion_{io::Callback::to<&Session::conclude>(this)};
  std::optional<stats::Presence> healthy_;
  std::optional<stats::Presence> degraded_;
  mt_probe_result result_ = MT_PROBE_UNREACHABLE;
  bool timed_out_ = false;
};

HealthMonitor::HealthMonitor(const config::Node& check, const ClusterSettings& settings,
                             Observer observer)
    : rules_(check),
      events_(check, settings.name),
      probe_settings_(std::make_shared<ClusterSettings>(settings.for_probes())),
      traffic_(settings.stats[upstream_cx_total]),
      stats_(settings.stat_prefix + "health_check.", kStats),
      observer_(std::move(observer)) {}

HealthMonitor::~HealthMonitor() = default;

void HealthMonitor::set_plugins(plugin::InstancePtr checker, Codecs codecs) {
  checker_ = std::move(checker);
  codecs_ = std::move(codecs);
  for (const auto& [endpoint, session] : sessions_) session->follow_codecs();
}

void HealthMonitor::set_roster(const Roster& roster, const Transports& transports) {
  auto earlier = std::exchange(sessions_, {});
  for (const Member& member : roster.members) {
    if (member.skip_checks) continue;
    const Endpoint& endpoint = *member.endpoint;
    Member probed = member;
    probed.endpoint = std::make_shared<Endpoint>(
        member.check_address ? *member.check_address : endpoint.address, endpoint.hostname);
    if (member.check_address) probed.fallback = nullptr;
    if (!rules_.transport_criteria.all().empty())
      probed.tls = transports.for_criteria(rules_.transport_criteria);

    auto kept = earlier.extract(&endpoint);
    const bool suits = kept && kept.mapped()->probes_as(probed);
    sessions_[&endpoint] = suits ? std::move(kept.mapped())
                                 : std::make_unique<Session>(*this, member, std::move(probed));
  }
}

struct ProbeService {
  static void report(mt_owner* probe, mt_probe_result result) {
    auto* target = dynamic_cast<HealthMonitor::Session::Target*>(
        plugin::Owner::from(probe).scope->heritage.get());
    if (target && target->session) target->session->report(result);
  }
};

const mt_probe_service kProbeService{.size = sizeof(mt_probe_service),
                                     .report = ProbeService::report};

}  // namespace mortise::upstream
