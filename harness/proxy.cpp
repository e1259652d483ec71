#include "proxy.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <future>

#include "server/server.hpp"

namespace mortise::harness {
namespace {

namespace fs = std::filesystem;

/// This library is in PREFIX/lib, in the build tree and in an install.
fs::path find_prefix() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_prefix), &library);
  return fs::canonical(library.dli_fname).parent_path().parent_path();
}

void serve(const std::stop_token& stop, const server::Options& options,
           std::promise<server::Server*> started) {
  std::optional<server::Server> server;
  try {
    server.emplace(options).start();
  } catch (...) {
    server.reset();
    return started.set_exception(std::current_exception());
  }
  const std::stop_callback on_stop(stop, [&] { server->stop(); });
  started.set_value(&*server);
  server->run();
}

}  // namespace

Proxy::Proxy(const fs::path& plugin, const std::string& bootstrap)
    : link_(directory_.path() / plugin.filename().replace_extension(".so")) {
  if (!fs::exists(plugin)) throw std::runtime_error("there is no file " + plugin.string());
  io::check(mkdir(directory_.path().c_str(), S_IRWXU), "mkdir");
  fs::create_symlink(fs::absolute(plugin), link_);

  const fs::path prefix = find_prefix();
  const server::Options options{.config_yaml = bootstrap,
                                .backend = io::BackendKind::epoll,
                                .plugins = {.shipped = prefix / "lib/mortise/plugins",
                                            .added = {directory_.path()},
                                            .program = prefix / "bin/mortise"}};
  std::promise<server::Server*> started;
  std::future<server::Server*> server = started.get_future();
  thread_ = std::jthread(serve, options, std::move(started));
  server_ = server.get();
}

void Proxy::reload() {
  for (const auto& [name, plugin] : server_->reloader().status()) {
    if (plugin.active && plugin.active->file == link_) {
      server_->reloader().reload({.name = name, .force = true});
    }
  }
}

}  // namespace mortise::harness
