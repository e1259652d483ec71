#include "admin/page.hpp"

#include "io/ask.hpp"

namespace mortise::admin {

std::function<Response(const Query&)> on_main_thread(std::function<Response(const Query&)> serve) {
  return [serve = std::move(serve), main = io::Loop::current().mailbox()](const Query& query) {
    return io::ask<Response>(*main, [&](const auto& answer) { answer(serve(query)); });
  };
}

}  // namespace mortise::admin
