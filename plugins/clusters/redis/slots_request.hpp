#pragma once

#include <mortise/owner.hpp>
#include <mortise/resp.hpp>

namespace redis_cluster {

/// Sends CLUSTER SLOTS to one node of a cluster, on a connection of its own.
class SlotsRequest final : public mortise::Job {
 public:
  /// Receives the reply, or nothing if there was none. The job has then ended.
  using Done = std::function<void(std::string_view reply)>;

  explicit SlotsRequest(Done done) : done_(std::move(done)) {}

  /// The cluster must exist. `done` may run before this returns.
  void send(std::string_view cluster, std::string_view address, std::chrono::milliseconds timeout);

 private:
  static const mt_upstream_callbacks kCallbacks;

  void on_bytes(const mt_part& part);
  void finish(std::string_view reply);

  Done done_;
  mortise::resp::Stream replies_;
  bool awaits_login_ = false;
};

}  // namespace redis_cluster
