#include "scripted.hpp"

namespace scripted {

using mortise::take_until;
using mortise::trim;

Scripted::~Scripted() {
  note("finish");
  settings().open.add(-1);
}

void Scripted::on_start() {
  settings().open.add(1);
  script_ = request_headers().get("x-script-" + settings().name).value_or(settings().script);
  trace_ = request_headers()["x-trace"];
  fire("start");
}

void Scripted::on_response_blocked(bool blocked) {
  is_blocked = blocked;
  fire(blocked ? "blocked" : "unblocked");
  if (!blocked && producer) producer.start({});
}

mt_verdict Scripted::body(Text side, Buffer piece, bool end) {
  data = piece;
  return hook(side, "body", end && !trailers(direction(side)));
}

mt_verdict Scripted::hook(Text side, Text part, bool ends_message) {
  verdict = MT_CONTINUE;
  fire(std::string(side) + "." + std::string(part));
  if (ends_message) fire(std::string(side) + ".end");
  return verdict;
}

void Scripted::fire(Text event) {
  if (event != last_event_) note(std::string(event));
  last_event_ = event;
  for (Text rules = script_; !rules.empty();) {
    Text rule = take_until(rules, ';');
    if (trim(take_until(rule, ':')) != event) continue;
    while (!rule.empty()) {
      Text words = trim(take_until(rule, ','));
      const Text verb = take_until(words, ' ');
      if (!act(*this, verb, words)) note("unknown action " + std::string(verb));
    }
  }
}

void Scripted::note(const std::string& text) const {
  if (trace_.empty()) return;
  mortise::log(MT_LOG_WARNING, "trace " + trace_ + " " + settings().name + " " + text);
}

}  // namespace scripted

MORTISE_PLUGIN(
        .name = "scripted", .version = "v1",
        .factories = {mortise::http_filter<scripted::Scripted>("test.scripted",
                                                               "type.googleapis.com/test.scripted"),
                      mortise::http_filter_route<scripted::Scripted>(
                          "test.scripted", "type.googleapis.com/test.label")},
        .load = [](const auto&) { scripted::courier.emplace(); },
        .unload = []() noexcept { scripted::courier.reset(); })
