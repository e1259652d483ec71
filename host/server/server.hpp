#pragma once

#include "admin/access.hpp"
#include "admin/request_log.hpp"
#include "config/runtime_layers.hpp"
#include "plugin/reloader.hpp"
#include "plugin/watcher.hpp"
#include "server/options.hpp"
#include "server/overload.hpp"
#include "server/stats_flusher.hpp"
#include "xds/dynamic_config.hpp"
#include "xds/health_reporter.hpp"
#include "xds/load_reporter.hpp"
#include "xds/on_demand.hpp"

namespace mortise::admin {
class HttpServer;
}

namespace mortise::server {

/// The whole proxy. The thread that makes it is its main thread.
class Server {
 public:
  /// Loads the plugins and builds the config. It opens no socket and resolves no name, so this is
  /// all that `--mode validate` does. Throws std::runtime_error with a one-line message.
  explicit Server(const Options& options);
  ~Server();

  /// Takes the addresses and starts discovery. Connections queue until the clusters are warm.
  /// Throws config::Error.
  void start();
  /// Serves until `stop`.
  void run();
  /// Any thread may call it.
  void stop();

  /// For threads other than the main one, while `run` is running.
  plugin::Reloader& reloader() { return reloader_; }

 private:
  /// Ends the jobs that plugins start as they stop.
  struct LastJobs {
    ~LastJobs();
  };

  void read_config(const config::Node& bootstrap);
  void go_live();
  /// [any] In Envoy's words.
  std::string state() const;
  admin::Pages admin_pages();

  Options options_;
  std::unique_ptr<config::Value> bootstrap_;
  admin::Access admin_access_;
  config::RuntimeLayers runtime_;
  io::Loop loop_{io::BackendKind::epoll};
  LastJobs last_jobs_;
  std::unique_ptr<io::Workers> workers_;
  plugin::Registry registry_{*workers_};
  plugin::Reloader reloader_;
  upstream::ClusterManager clusters_;
  xds::Client xds_;
  xds::OnDemandClusters on_demand_{clusters_, *workers_};
  net::ListenerManager listeners_;
  xds::DynamicConfig dynamic_;
  std::optional<xds::Server> load_server_;
  std::optional<xds::Server> health_server_;
  std::optional<xds::LoadReporter> load_reporter_;
  std::optional<xds::HealthReporter> health_reporter_;
  std::optional<OverloadManager> overload_;
  std::optional<StatsFlusher> stats_;

  std::atomic<bool> live_ = false;
  std::optional<net::ListenAddress> admin_address_;
  admin::RequestLog admin_log_;
  std::unique_ptr<admin::HttpServer> admin_;
  std::optional<plugin::Watcher> watcher_;
};

}  // namespace mortise::server
