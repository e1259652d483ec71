#pragma once

#include "upstream/picker.hpp"
#include "upstream/request.hpp"

namespace mortise::upstream {

/// A request that a plugin has sent: where it goes, and what is made of its outcome in stats,
/// outlier detection and the sender's record. It lives in its owner's arena.
class Outgoing : public plugin::Scope::Errand, protected Request::Listener {
 public:
  explicit Outgoing(plugin::Owner& owner) : owner_(owner), request_(owner.memory(), *this) {}

  mt_failure start(const mt_upstream_options& options, mt_part first);
  bool send(const mt_part& part);
  void pause(bool paused) { request_.set_paused(paused); }
  void cancel() override;
  void time_out();
  bool was_sent() const { return static_cast<bool>(request_.connection()); }
  bool claim_retry();
  void note(mt_upstream_event event);

 protected:
  ~Outgoing() = default;

  virtual void deliver(const mt_part& part) = 0;
  virtual void deliver(mt_failure failure, std::string_view details) = 0;

  plugin::Owner& owner_;

 private:
  void on_response(const mt_part& part) final;
  void on_failure(mt_failure failure, std::string_view details) final;
  void on_too_long();

  mt_failure find_pools(const mt_upstream_options& options, mt_headers* headers, Pool*& pool,
                        Pool*& plan_b);
  const ClusterSettings& settings() const { return request_.pool()->settings(); }
  void count(ClusterStat stat) const;
  void count_status(unsigned status) const;
  void note_sent();
  void note_local_failure(unsigned as_status);
  void write_record() const;
  void conclude();

  Request request_;
  Origin* origin_ = nullptr;  ///< Null unless this is an attempt.
  std::array<const RouteStats*, 2> route_stats_{};
  Outgoing* previous_ = nullptr;
  Tried tried_{};
  std::optional<Tally::Unit> retry_;
  io::Timer* duration_timer_ = nullptr;
  void* span_ = nullptr;
  uint64_t started_us_ = io::Loop::current().now_us();
  uint64_t sent_us_ = 0;
  uint64_t responded_us_ = 0;
  unsigned status_ = 0;
  bool counts_status_ = true;
  bool internal_ = false;
  bool blamed_ = false;  ///< Its endpoint has been charged with a failure.
  bool concluded_ = false;
};

}  // namespace mortise::upstream
