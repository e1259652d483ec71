#include "xds/watch.hpp"

#include <xxhash.h>

#include "io/log.hpp"
#include "stats/texts.hpp"
#include "xds/feed.hpp"

namespace mortise::xds {
namespace {

constexpr io::Millis kWaitForFresh = 15'000;

enum Stat : uint8_t {
  update_attempt,
  update_success,
  update_rejected,
  update_failure,
  update_time,
  version,
  init_fetch_timeout,
  config_reload
};

constexpr std::array<stats::Definition, 8> kStats{{
    {"update_attempt"},
    {"update_success"},
    {"update_rejected"},
    {"update_failure"},
    {"update_time", stats::Kind::gauge},
    {"version", stats::Kind::gauge},
    {"init_fetch_timeout"},
    {"config_reload"},
}};

}  // namespace

Watch::Watch(std::shared_ptr<Feed> feed, config::Interest interest,
             std::optional<io::Millis> timeout)
    : feed_(std::move(feed)),
      interest_(std::move(interest)),
      timeout_(timeout),
      stats_(interest_.stat_prefix, kStats) {
  feed_->add(*this);
  stats_[update_attempt].add();
  timer_.start_unless_zero(timeout_.value_or(0));
  if (interest_.wants_fresh) {
    staleness_timer_.start(kWaitForFresh);
  } else {
    first_task_.schedule();
  }
}

Watch::~Watch() { feed_->remove(*this); }

void Watch::take_known() {
  if (served_) return;
  try {
    if (const config::ResourcePtr known = feed_->find(interest_.name)) {
      deliver(known);
      on_accepted(known->version);
    }
  } catch (const config::Error& error) {
    io::log(MT_LOG_WARNING, "xds", "rejected: ", error.what());
    on_rejected();
  }
}

void Watch::deliver(const config::ResourcePtr& resource) {
  interest_.on_resource(resource);
  served_ = true;
  stats_[config_reload].add();
}

void Watch::tell_absent(const std::string& name) const {
  if (interest_.on_absent) interest_.on_absent(name);
}

void Watch::on_accepted(const std::string& accepted) {
  stats_[update_attempt].add();
  stats_[update_success].add();
  // Not for each cluster's endpoints, of which there may be very many.
  if (interest_.type != config::ResourceType::endpoints)
    stats::set_text(interest_.stat_prefix + "version_text", accepted);
  stats::set(stats_[update_time],
             static_cast<int64_t>(io::Loop::wall_time_us(io::Loop::current().now_us()) / 1000));
  stats::set(stats_[version],
             static_cast<int64_t>(XXH64(accepted.data(), accepted.size(), 0) >> 2));
  settle();
}

void Watch::on_rejected() {
  stats_[update_attempt].add();
  stats_[update_rejected].add();
  if (interest_.name.empty()) settle();  // What was good in the response has been applied.
}

void Watch::on_failure() const {
  stats_[update_attempt].add();
  stats_[update_failure].add();
}

void Watch::on_timeout() {
  take_known();
  if (settled_) return;
  io::log(MT_LOG_WARNING, "xds", "going on without ", feed_->type().noun, ' ',
          io::quote(interest_.name.empty() ? "*" : interest_.name), " from ", feed_->server(),
          ": initial_fetch_timeout has passed");
  stats_[init_fetch_timeout].add();
  settle();
}

void Watch::settle() {
  timer_.stop();
  if (!std::exchange(settled_, true) && interest_.on_settled) interest_.on_settled();
}

void Watch::add_awaited(std::vector<config::Awaited>& list) const {
  if (settled_) return;
  const Type& type = feed_->type();
  config::Awaited& awaited = list.emplace_back(
      config::Awaited{.what = std::string(interest_.name.empty() ? type.rest_name : type.noun),
                      .name = interest_.name.empty() ? "*" : interest_.name,
                      .server = feed_->server(),
                      .since = since_,
                      .has_own_timeout = timeout_.has_value(),
                      .near_misses = feed_->near_misses(interest_.name)});
  if (timer_.running()) {
    awaited.deadline = since_ + std::chrono::milliseconds(timeout_.value_or(0));
  } else if (staleness_timer_.running()) {
    awaited.deadline = since_ + std::chrono::milliseconds(kWaitForFresh);
  }
}

}  // namespace mortise::xds
