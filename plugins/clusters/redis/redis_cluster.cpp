// envoy.clusters.redis: learns the nodes and slots of a Redis Cluster from its seeds.
#include <deque>

#include <mortise/discovery.hpp>
#include <mortise/host_port.hpp>

#include "slot_map.hpp"
#include "slots_request.hpp"

namespace redis_cluster {
namespace {

using namespace std::chrono_literals;
using mortise::Config;
using mortise::HostPort;
using mortise::services;
using mortise::str;
using mortise::view;
using mortise::redis::Want;
using Millis = std::chrono::milliseconds;

/// Lets workers ask the main thread for a refresh, once enough of them have met trouble.
class Alarm {
 public:
  /// [main] The ticket's callback runs when the alarm next goes off, or is disarmed.
  void arm(mt_ticket* ticket) {
    redirections = failures = 0;
    ticket_ = ticket;
  }
  void set_off() {
    if (mt_ticket* ticket = ticket_.exchange(nullptr)) services.post->post(ticket, nullptr);
  }
  /// A threshold of 0 is never reached.
  void count(std::atomic<uint32_t>& events, uint32_t threshold) {
    if (threshold != 0 && ++events >= threshold) set_off();
  }

  std::atomic<uint32_t> redirections = 0;
  std::atomic<uint32_t> failures = 0;

 private:
  std::atomic<mt_ticket*> ticket_ = nullptr;
};

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : stats(setup.stat_prefix), dns(services.dns->compile(setup.config.raw())) {
    const Config own = setup.config["cluster_type"]["typed_config"];
    refresh_interval = own["cluster_refresh_rate"].duration(5s);
    timeout = own["cluster_refresh_timeout"].duration(3s);
    alarm_interval = own["redirect_refresh_interval"].duration(5s);
    redirection_threshold = own["redirect_refresh_threshold"].integer(5);
    failure_threshold = own["failure_refresh_threshold"].integer();

    const mt_assignment* assignment = services.cluster->read_assignment(
        setup.config["load_assignment"].raw(), /*allow_names=*/true);
    if (assignment == nullptr) return;
    std::string key = setup.config["name"].string();
    for (const mt_endpoint* seed :
         std::span(assignment->endpoints.items, assignment->endpoints.count)) {
      seeds.push_back(HostPort::parse(view(seed->address)).value_or(HostPort{}));
      if (seeds.back().port == 0) setup.config["load_assignment"].reject("a seed needs a port");
      key.append(" ").append(view(seed->address));
    }
    if (seeds.empty()) setup.config.reject("a Redis cluster needs a node in load_assignment");
    slots = SlotMap::of(key);
  }

  mortise::UpdateStats stats;
  const mt_dns* dns;
  std::vector<HostPort> seeds;
  Millis refresh_interval;
  Millis timeout;
  Millis alarm_interval;
  uint32_t redirection_threshold;
  uint32_t failure_threshold;
  std::shared_ptr<SlotMap> slots;
  mutable Alarm alarm;
};

mt_pick pick(void* config, const mt_pick_request* request) noexcept {
  const Settings& settings = *static_cast<const Settings*>(config);
  Alarm& alarm = settings.alarm;
  auto [slot, want] = mortise::redis::SlotQuery::from_hash(request->hash);
  if (!request->has_hash) want = Want::primary;
  if (want == Want::report_redirection)
    alarm.count(alarm.redirections, settings.redirection_threshold);
  if (want == Want::report_failure) alarm.count(alarm.failures, settings.failure_threshold);

  const Shard* shard = settings.slots->shard(slot);
  if (shard == nullptr) return {};
  std::span<const std::string> nodes = shard->nodes;
  if (want == Want::replica || (want == Want::prefer_replica && nodes.size() > 1)) {
    nodes = nodes.subspan(1);
  } else if (want != Want::any) {
    nodes = nodes.first(1);
  }
  if (nodes.empty()) return {};
  const size_t index = nodes.size() == 1 ? 0 : services.environment->random() % nodes.size();
  return {.kind = MT_PICK_ADDRESS, .name = str(nodes[index])};
}

class RedisDiscovery : public mortise::Discovery<Settings> {
 public:
  ~RedisDiscovery() {
    if (request_) request_->end();
    settings().alarm.set_off();
  }

  void on_start() {
    refresh_timer_ = make_timer([this] { refresh(); });
    alarm_timer_ = make_timer([this] { arm(); });
    arm();
    for (const HostPort& name : settings().seeds)
      watch_name(*this, settings().dns, name.host, seeds_.emplace_back(Seed{this, name.port}));
    if (!settings().slots->nodes().empty()) begin();
  }

 private:
  struct Seed {
    void on_resolved(const mt_resolution& found) {
      addresses.clear();
      for (const mt_str ip : std::span(found.ips, found.count))
        addresses.push_back(HostPort{view(ip), port}.text());
      if (found.fallback_ip.size != 0)
        addresses.push_back(HostPort{view(found.fallback_ip), port}.text());
      discovery->begin();
    }

    RedisDiscovery* discovery;
    uint16_t port;
    std::vector<std::string> addresses = {};
  };

  /// A cluster has connections only once it has published, so this cannot wait for the slots.
  void begin() {
    if (!std::exchange(has_begun_, true)) {
      publish_nodes();
    } else if (!settings().slots->nodes().empty()) {
      return;
    }
    refresh_timer_.start(0ms);
  }

  void arm() const {
    auto ring = [](mt_owner* owner, void* /*result*/) noexcept {
      if (owner == nullptr) return;
      const RedisDiscovery& self = *mortise::Hosted<RedisDiscovery>::object(owner);
      self.refresh_timer_.start(0ms);
      self.alarm_timer_.start(std::max(self.settings().alarm_interval, kShortestWait));
    };
    settings().alarm.arm(services.post->ticket(raw(), ring));
  }

  /// Goes through the known nodes and the seeds in turn, until one answers.
  void refresh() {
    if (request_) return;
    const std::string_view cluster = view(services.cluster->name(raw()));
    if (!mortise::services.cluster_facts->find(mortise::str(cluster)))
      return refresh_timer_.start(kShortestWait);
    std::set<std::string> candidates = settings().slots->nodes();
    for (const Seed& seed : seeds_) candidates.insert(seed.addresses.begin(), seed.addresses.end());
    if (candidates.empty()) return refresh_timer_.start(settings().refresh_interval);

    const std::string address = *std::next(candidates.begin(), turn_++ % candidates.size());
    settings().stats.attempts.add();
    request_ = mortise::start_job<SlotsRequest>(raw(), [this, address, count = candidates.size()](
                                                           std::string_view reply) {
      request_ = nullptr;
      failures_ = take(reply, address) ? 0 : failures_ + 1;
      refresh_timer_.start(failures_ % count == 0 ? settings().refresh_interval : kShortestWait);
    });
    if (request_) request_->send(cluster, address, settings().timeout);
  }

  bool take(std::string_view reply, const std::string& source) const {
    try {
      if (reply.empty()) throw std::runtime_error("no reply came");
      settings().slots->update(reply, source) ? publish_nodes() : settings().stats.unchanged.add();
      settings().stats.successes.add();
      return true;
    } catch (const std::runtime_error& error) {
      settings().stats.failures.add();
      mortise::log(failures_ == 0 ? MT_LOG_WARNING : MT_LOG_DEBUG,
                   "could not get slots from " + source + ": " + error.what());
      return false;
    }
  }

  void publish_nodes() const {
    std::vector<mt_endpoint> endpoints;
    for (const std::string& node : settings().slots->nodes())
      endpoints.push_back({.size = sizeof(mt_endpoint), .address = str(node)});
    publish({}, endpoints);
  }

  static constexpr Millis kShortestWait = 10ms;

  std::deque<Seed> seeds_;
  SlotsRequest* request_ = nullptr;
  mortise::Timer refresh_timer_;
  mortise::Timer alarm_timer_;
  uint64_t turn_ = services.environment->random();
  uint64_t failures_ = 0;  ///< In a row.
  bool has_begun_ = false;
};

constexpr mt_cluster_type kClusterType = mortise::cluster_type<RedisDiscovery>(pick);

mt_factory factory() {
  return mortise::factory<Settings>(
      MT_CLUSTER_TYPE, mortise::redis::kClusterType,
      "type.googleapis.com/envoy.extensions.clusters.redis.v3.RedisClusterConfig", &kClusterType);
}

}  // namespace
}  // namespace redis_cluster

MORTISE_PLUGIN(.name = "redis_cluster", .version = MORTISE_VERSION,
               .factories = {redis_cluster::factory()}, .load = redis_cluster::SlotMap::load_all,
               .save = redis_cluster::SlotMap::save_all)
