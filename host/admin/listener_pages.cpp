#include "admin/address_json.hpp"
#include "admin/pages.hpp"
#include "io/ask.hpp"
#include "io/text.hpp"
#include "net/listener_manager.hpp"

namespace mortise::admin {
namespace {

/// A page that makes a change on the main thread, and answers when the workers have it too.
Page changing(std::string path, std::string summary, io::Workers& workers,
              std::function<void(const Query&)> change) {
  auto serve = [&workers, change = std::move(change),
                main = io::Loop::current().mailbox()](const Query& query) {
    return io::ask<Response>(*main, [&](const auto& answer) {
      change(query);
      workers.when_updated([answer] { answer(Response{200, "OK\n"}); });
    });
  };
  return {std::move(path), std::move(summary), Page::Effect::changes, serve};
}

Response list(net::ListenerManager& listeners, const Query& query) {
  std::string text;
  Json json = Json::object();
  for (const auto& entry : listeners.entries()) {
    const net::Listener* listener = entry.active.get();
    if (listener == nullptr) continue;
    text += io::printable(io::concat(listener->name(), "::", listener->address().text())) + '\n';
    json["listener_statuses"].push_back(
        {{"name", listener->name()}, {"local_address", address_json(listener->address())}});
  }
  return query.get("format") == "json" ? json_response(json) : Response{200, text};
}

}  // namespace

void add_listener_pages(Pages& pages, net::ListenerManager& listeners, io::Workers& workers) {
  pages.push_back(
      {"/listeners", "listeners and their addresses; ?format=json", Page::Effect::reads,
       on_main_thread([&listeners](const Query& query) { return list(listeners, query); })});
  pages.push_back(changing("/drain_listeners", "stop listening; ?graceful&inboundonly&skip_exit",
                           workers, [&listeners](const Query& query) {
                             listeners.drain({query.has("graceful"), query.has("inboundonly"),
                                              query.has("skip_exit")});
                           }));
  for (const bool failed : {true, false}) {
    pages.push_back(
        changing(failed ? "/healthcheck/fail" : "/healthcheck/ok",
                 failed ? "fail /ready, and ask connections to go" : "undo /healthcheck/fail",
                 workers, [&listeners, failed](const Query&) {
                   listeners.set_health_check_failed(failed);
                   stats::set(stats::named("server.live", stats::Kind::gauge), failed ? 0 : 1);
                 }));
  }
}

}  // namespace mortise::admin
