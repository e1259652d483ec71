#pragma once

#include "xds/grpc_stream.hpp"

namespace mortise::xds {

/// HDS: runs the health checks that a server assigns to this proxy, and tells it the results.
class HealthReporter final : GrpcStream::Handler {
 public:
  explicit HealthReporter(const Server& server);

 private:
  void on_open() override;
  void on_message(std::string_view bytes) override;
  void on_close() override { timer_.stop(); }
  void report();

  io::Millis interval_ = 0;
  upstream::ClusterManager::Clusters clusters_;
  GrpcStream stream_;
  io::Timer timer_{io::Callback::to<&HealthReporter::report>(this)};
};

}  // namespace mortise::xds
