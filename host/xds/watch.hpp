#pragma once

#include "io/loop.hpp"
#include "stats/stats.hpp"
#include "xds/types.hpp"

namespace mortise::xds {

class Feed;

/// One subscriber's place in a feed.
class Watch final : public config::Subscription, public io::Linked<Watch> {
 public:
  /// `timeout` is the source's `initial_fetch_timeout`. The feed keeps its channel open.
  Watch(std::shared_ptr<Feed> feed, config::Interest interest, std::optional<io::Millis> timeout);
  ~Watch() override;

  bool is_settled() const override { return settled_; }
  void add_awaited(std::vector<config::Awaited>& list) const override;

  const config::Interest& interest() const { return interest_; }

  /// Throws config::Error if the subscriber rejects it.
  void deliver(const config::ResourcePtr& resource);
  void tell_absent(const std::string& name) const;
  /// Whether it has accepted any version.
  bool is_served() const { return served_; }

  // A response, or the lack of one, that concerned this subscriber.
  void on_accepted(const std::string& accepted);
  void on_rejected();
  void on_failure() const;

 private:
  void take_known();
  void on_timeout();
  void settle();

  std::shared_ptr<Feed> feed_;
  config::Interest interest_;
  std::optional<io::Millis> timeout_;
  stats::Group stats_;
  config::Time since_ = std::chrono::system_clock::now();
  bool served_ = false;
  bool settled_ = false;
  io::Task first_task_{io::Callback::to<&Watch::take_known>(this)};
  io::Timer staleness_timer_{io::Callback::to<&Watch::take_known>(this)};
  io::Timer timer_{io::Callback::to<&Watch::on_timeout>(this)};
};

}  // namespace mortise::xds
