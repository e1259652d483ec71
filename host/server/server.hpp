#pragma once

#include "admin/access.hpp"
#include "admin/page.hpp"
#include "config/runtime_layers.hpp"
#include "plugin/reloader.hpp"
#include "plugin/watcher.hpp"
#include "server/options.hpp"
#include "server/overload.hpp"
#include "server/stats_flusher.hpp"
#include "upstream/cluster_manager.hpp"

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
  std::unique_ptr<net::NetworkFilter> make_network_filters(const config::Node& filters,
                                                           const net::ListenerFacts& listener);
  void go_live();
  void on_start_deadline();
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
  net::ListenerManager listeners_;
  std::optional<OverloadManager> overload_;
  std::optional<StatsFlusher> stats_;
  io::Timer start_deadline_{io::Callback::to<&Server::on_start_deadline>(this)};
  bool listening_ = false;
  std::atomic<bool> live_ = false;
  std::optional<net::ListenAddress> admin_address_;
  std::unique_ptr<admin::HttpServer> admin_;
  std::optional<plugin::Watcher> watcher_;
};

}  // namespace mortise::server
