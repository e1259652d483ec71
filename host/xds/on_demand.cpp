#include "xds/on_demand.hpp"

#include <deque>

#include "plugin/configuring.hpp"

namespace mortise::xds {

/// One name. It lasts for as long as the server has the cluster, or a request waits for it.
struct OnDemandClusters::Demand {
  struct Asker {
    io::Millis deadline;
    std::function<void(mt_demand_result)> answer;
  };

  Demand(OnDemandClusters& all, const config::Source& source, std::string cluster)
      : owner(all), name(std::move(cluster)) {
    ++owner.unanswered_;
    subscription = source.subscribe({.type = config::ResourceType::cluster,
                                     .name = name,
                                     .stat_prefix = "cluster_manager.odcds.",
                                     .on_resource =
                                         [this](const config::ResourcePtr& resource) {
                                           owner.clusters_.update(resource);
                                           if (!std::exchange(exists, true)) --owner.unanswered_;
                                         },
                                     .on_absent =
                                         [this](const std::string&) {
                                           if (std::exchange(exists, false)) {
                                             ++owner.unanswered_;
                                             owner.clusters_.remove(name);
                                           }
                                           // It may have come from another source.
                                           if (!owner.clusters_.warming().contains(name))
                                             tell(MT_DEMAND_MISSING);
                                         }});
  }
  ~Demand() { owner.unanswered_ -= exists ? 0 : 1; }

  void tell(mt_demand_result result) {
    wait.reset();
    owner.workers_.when_updated([result, told = std::exchange(askers, {})] {
      for (const Asker& asker : told) asker.answer(result);
    });
    tidy_task.schedule_last();
  }

  void tidy() {
    const io::Millis now = io::Loop::current().now();
    while (!askers.empty() && askers.front().deadline <= now) askers.pop_front();
    if (!askers.empty()) return timer.start(askers.front().deadline - now);
    if (!exists) owner.demands_.erase(std::string(name));
  }

  OnDemandClusters& owner;
  std::string name;
  bool exists = false;
  std::deque<Asker> askers;
  std::unique_ptr<config::Subscription> subscription;
  std::unique_ptr<upstream::ClusterWait> wait;
  io::Task tidy_task{io::Callback::to<&Demand::tidy>(this)};
  io::Timer timer{io::Callback::to<&Demand::tidy>(this)};
};

OnDemandClusters::OnDemandClusters(upstream::ClusterManager& clusters, io::Workers& workers)
    : clusters_(clusters), workers_(workers) {
  current_ = this;
}

void OnDemandClusters::demand(const config::Source& source, const std::string& name,
                              io::Millis timeout, std::function<void(mt_demand_result)> answer) {
  if (!demands_.contains(name)) {
    if (unanswered_ >= kMostUnanswered || name.size() > kLongestName || name == "*")
      return answer(MT_DEMAND_MISSING);
    demands_[name] = std::make_shared<Demand>(*this, source, name);
  }
  Demand& demand = *demands_[name];
  demand.askers.push_back({io::Loop::current().now() + timeout, std::move(answer)});
  demand.tidy_task.schedule_last();
  if (!demand.wait)
    demand.wait = std::make_unique<upstream::ClusterWait>(
        clusters_, std::set{name}, [&demand] { demand.tell(MT_DEMAND_AVAILABLE); });
}

namespace {

/// A request's wait, in its owner's arena.
class Waiter final : public plugin::Scope::Errand {
 public:
  Waiter(plugin::Owner& owner, io::Millis timeout, mt_demand_callback done, void* argument)
      : owner_(owner), done_(done), argument_(argument) {
    owner.scope->add(*this);
    timer_.start(timeout);
  }

  /// [any] Ends the wait, if it is still on.
  std::function<void(mt_demand_result)> answerer() const {
    return [home = io::Loop::current().mailbox(), self = self_](mt_demand_result result) {
      home->post([self, result] {
        if (*self) (*self)->finish(result);
      });
    };
  }

  void cancel() override {
    *self_ = nullptr;
    timer_.stop();
  }

 private:
  void on_timeout() { finish(MT_DEMAND_TIMED_OUT); }
  void finish(mt_demand_result result) {
    cancel();
    done_(&owner_, argument_, result);
  }

  plugin::Owner& owner_;
  mt_demand_callback done_;
  void* argument_;
  std::shared_ptr<Waiter*> self_ = std::make_shared<Waiter*>(this);
  io::Timer timer_{io::Callback::to<&Waiter::on_timeout>(this)};
};

const mt_config_source* read_source(const mt_config* source) {
  if (source == nullptr) return nullptr;
  return plugin::attach<mt_config_source>(
      [&](const plugin::Configuring&) { return config::Sources::open(plugin::node_of(source)); });
}

bool demand_cluster(mt_owner* handle, const mt_config_source* source, mt_str cluster,
                    uint64_t timeout_ms, mt_demand_callback done, void* argument) {
  plugin::Owner& owner = plugin::Owner::from(handle);
  upstream::WorkerClusters* clusters = upstream::WorkerClusters::current();
  if (!clusters || clusters->find(view(cluster)) || owner.scope->is_over()) return false;
  const Waiter* waiter = owner.memory().make<Waiter>(owner, timeout_ms, done, argument);
  // The instance is held because the source is part of its config.
  owner.instance->main_thread().post([hold = owner.instance->hold(), source,
                                      name = std::string(view(cluster)), timeout_ms,
                                      answer = waiter->answerer()] {
    if (OnDemandClusters* all = OnDemandClusters::current())
      all->demand(*reinterpret_cast<const config::Source*>(source), name, timeout_ms, answer);
  });
  return true;
}

}  // namespace

const mt_xds_service kXdsService{
    .size = sizeof(mt_xds_service), .read_source = read_source, .demand_cluster = demand_cluster};

}  // namespace mortise::xds
