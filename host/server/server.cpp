#include "server/server.hpp"

#include "admin/http_server.hpp"
#include "admin/pages.hpp"
#include "http/connection_manager.hpp"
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
      workers_(start_workers(options)),
      reloader_(registry_, *workers_, options.plugins),
      clusters_(registry_, *workers_, options.upstream_tls) {
  workers_->update(plugin::reserve_crash_stack);
  provide_all_services();
  reloader_.load_all();
  const config::Node bootstrap(bootstrap_.get());
  read_config(bootstrap);
  bootstrap.refuse_unread();
}

Server::~Server() = default;

void Server::read_config(const config::Node& bootstrap) {
  bootstrap["node"].accept();
  if (const config::Node address = bootstrap["admin"]["address"]) admin_address_.emplace(address);

  const config::Node resources = bootstrap["static_resources"];
  for (const config::Node& cluster : resources["clusters"].items()) clusters_.add(cluster);
  const auto make_filter = std::bind_front(&Server::make_network_filter, this);
  for (const config::Node& listener : resources["listeners"].items()) {
    listeners_.push_back(
        std::make_unique<net::Listener>(listener, make_filter, registry_, *workers_));
  }
}

std::unique_ptr<net::NetworkFilter> Server::make_network_filter(const config::Node& filter) {
  filter["name"];
  const config::Node any = filter["typed_config"];
  any.expect_type(http::ConnectionManager::kType);
  return std::make_unique<http::ConnectionManager>(any, clusters_, registry_, *workers_);
}

admin::Pages Server::admin_pages() {
  admin::Pages pages{{"/ready", "200 when the proxy is serving", admin::Page::Effect::reads,
                      [](const admin::Query&) { return admin::Response{200, "LIVE\n"}; }}};
  admin::add_stats_pages(pages);
  admin::add_cluster_pages(pages, clusters_);
  admin::add_plugin_pages(pages, reloader_);
  return pages;
}

void Server::start() {
  for (const auto& listener : listeners_) listener->listen();
  io::Descriptor admin_socket;
  if (admin_address_) admin_socket = std::move(admin_address_->listen(1).front());

  clusters_.start();
  for (const auto& listener : listeners_) {
    listener->start();
    io::log(MT_LOG_INFO, "server", "listening on ", listener->address().text());
  }
  stats::named("server.live", stats::Kind::gauge).add();
  stats::named("server.concurrency", stats::Kind::gauge)
      .add(static_cast<int64_t>(workers_->count()));
  if (admin_socket) {
    io::log(MT_LOG_INFO, "server", "admin is on ",
            net::Address::of_socket(admin_socket.get()).text());
    admin_ = std::make_unique<admin::HttpServer>(std::move(admin_socket),
                                                 admin::Site(admin_pages(), admin_access_));
  }
  if (options_.watch_plugins) watcher_.emplace(reloader_);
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
}

void Server::stop() {
  loop_.mailbox()->post([this] { loop_.stop(); });
}

}  // namespace mortise::server
