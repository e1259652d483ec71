#include "server/server.hpp"

#include "admin/http_server.hpp"
#include "admin/json.hpp"
#include "admin/pages.hpp"
#include "config/environment.hpp"
#include "http/network_chain.hpp"
#include "io/log.hpp"
#include "plugin/crash_report.hpp"
#include "server/bootstrap.hpp"
#include "server/services.hpp"

namespace mortise::server {
namespace {

std::unique_ptr<io::Workers> start_workers(const Options& options) {
  try {
    return std::make_unique<io::Workers>(options.concurrency,
                                         options.backend.value_or(io::BackendKind::io_uring));
  } catch (const std::system_error& error) {
    if (options.backend) throw;
    io::log(MT_LOG_DEBUG, "server", "using epoll, since io_uring is not available: ", error.what());
    return std::make_unique<io::Workers>(options.concurrency, io::BackendKind::epoll);
  }
}

}  // namespace

Server::Server(const Options& options)
    : options_(options),
      bootstrap_(read_bootstrap(options)),
      admin_access_(options.admin_token_file),
      runtime_(config::Node(bootstrap_.get())["layered_runtime"]),
      workers_(start_workers(options)),
      reloader_(registry_, *workers_, options.plugins),
      clusters_(registry_, *workers_, options.upstream_tls,
                upstream::DestinationGuard(options.allowed_destinations)),
      xds_(config::Node(bootstrap_.get()), clusters_),
      listeners_(std::bind_front(http::make_network_filters,
                                 http::Facilities{clusters_, registry_, *workers_}),
                 options.drain, registry_, *workers_),
      dynamic_(config::Node(bootstrap_.get()), clusters_, listeners_, runtime_) {
  workers_->update(plugin::reserve_crash_stack);
  provide_all_services();
  reloader_.load_all();
  const config::Node bootstrap(bootstrap_.get());
  read_config(bootstrap);
  bootstrap.refuse_unread();
}

// Clusters subscribe through the client, whose streams use clusters.
Server::~Server() { clusters_.stop(); }

Server::LastJobs::~LastJobs() {
  io::Loop::current().finish_pending();
  plugin::Job::end_all();
}

void Server::read_config(const config::Node& bootstrap) {
  if (const config::Node address = bootstrap["admin"]["address"]) admin_address_.emplace(address);

  admin_log_ = admin::RequestLog(bootstrap["admin"]);
  clusters_.read_bootstrap(bootstrap);
  for (const config::Node& listener : bootstrap["static_resources"]["listeners"].items())
    listeners_.add(listener);
  if (const config::Node source = bootstrap["cluster_manager"]["load_stats_config"])
    load_server_ = xds_.read_server(source);
  if (const config::Node source = bootstrap["hds_config"])
    health_server_ = xds_.read_server(source);
  bootstrap["deferred_stat_options"].accept();  // A stat takes no memory until it is counted.
  overload_.emplace(bootstrap["overload_manager"], listeners_);
  stats_.emplace(bootstrap, registry_);
}

std::string Server::state() const {
  if (config::environment.draining) return "DRAINING";
  return live_ ? "LIVE" : "INITIALIZING";
}

admin::Pages Server::admin_pages() {
  auto ready = [this](const admin::Query&) {
    const std::string now = state();
    return admin::Response{now == "LIVE" ? 200 : 503, now + '\n'};
  };
  auto info = [this, began = std::chrono::steady_clock::now()](const admin::Query&) {
    const auto uptime =
        std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - began);
    return admin::json_response(
        {{"version", MORTISE_VERSION},
         {"state", state()},
         {"uptime_current_epoch", io::concat(uptime.count(), 's')},
         {"uptime_all_epochs", io::concat(uptime.count(), 's')},
         {"node",
          {{"id", config::environment.node_id}, {"cluster", config::environment.node_cluster}}}});
  };
  admin::Pages pages{
      {"/ready", "200 when the proxy is serving", admin::Page::Effect::reads, ready},
      {"/server_info", "the version, state and uptime", admin::Page::Effect::reads, info}};
  admin::add_stats_pages(pages, stats_->view());
  admin::add_runtime_pages(pages, runtime_);
  admin::add_listener_pages(pages, listeners_, *workers_);
  admin::add_cluster_pages(pages, clusters_);
  admin::add_config_pages(pages, {*bootstrap_, clusters_, listeners_, xds_, dynamic_});
  admin::add_plugin_pages(pages, reloader_);
  return pages;
}

void Server::start() {
  dynamic_.start([this] { go_live(); });
  io::Descriptor admin_socket;
  if (admin_address_) admin_socket = std::move(admin_address_->listen(1).front());

  overload_->start();
  stats_->start();
  if (load_server_) load_reporter_.emplace(*load_server_);
  if (health_server_) health_reporter_.emplace(*health_server_);
  stats::named("server.concurrency", stats::Kind::gauge)
      .add(static_cast<int64_t>(workers_->count()));
  if (admin_socket) {
    io::log(MT_LOG_INFO, "server", "admin is on ",
            net::Address::of_socket(admin_socket.get()).text());
    admin_ = std::make_unique<admin::HttpServer>(
        std::move(admin_socket), admin::Site(admin_pages(), admin_access_, admin_log_));
  }
  if (options_.watch_plugins) watcher_.emplace(reloader_);
}

void Server::go_live() {
  listeners_.accept();
  workers_->when_updated([this] {
    stats::set(stats::named("server.live", stats::Kind::gauge), 1);
    live_ = true;
  });
}

void Server::run() {
  loop_.run();
  // These threads may be waiting for the main one, so it keeps its loop turning while they end.
  std::atomic<bool> ended = false;
  const std::jthread stopper([&] {
    admin_.reset();
    watcher_.reset();
    ended = true;
    stop();
  });
  while (!ended) loop_.run();
  stats_->flush();
}

void Server::stop() {
  loop_.mailbox()->post([this] { loop_.stop(); });
}

}  // namespace mortise::server
