#pragma once

#include <set>

#include "xds/grpc_stream.hpp"

namespace mortise::xds {

/// LRS: tells a server how many requests each locality of its clusters has had.
class LoadReporter final : GrpcStream::Handler {
 public:
  explicit LoadReporter(const Server& server);

 private:
  /// Successes, errors and requests issued.
  using Counts = std::array<int64_t, 3>;

  /// The counters as they stood at the last report.
  struct Mark {
    io::Millis time = 0;
    int64_t dropped = 0;
    std::map<std::shared_ptr<const upstream::Endpoint>, Counts> endpoints;
  };

  void on_open() override;
  void on_message(std::string_view bytes) override;
  void on_close() override { timer_.stop(); }

  std::vector<const upstream::Cluster*> wanted_clusters() const;
  Json measure(const upstream::Cluster& cluster, const Mark& since, Mark& now) const;
  void report();

  std::set<std::string> names_;
  bool wants_all_ = false;
  bool wants_endpoints_ = false;
  io::Millis interval_ = 0;
  std::map<std::string, Mark> marks_;
  GrpcStream stream_;
  io::Timer timer_{io::Callback::to<&LoadReporter::report>(this)};
};

}  // namespace mortise::xds
