// What a script can tell the filter to do. A SIDE is "request" or "response".
#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "scripted.hpp"

namespace scripted {
namespace {

using mortise::services;
using mortise::view;
using std::chrono::milliseconds;

/// The words after a verb, taken from the front.
struct Words {
  Text next() { return mortise::take_until(rest, ' '); }
  uint64_t number() { return mortise::parse_number(next()).value_or(0); }
  mt_direction side() { return direction(next()); }

  Text rest;
};

Headers one_header(const Scripted& filter, Text name, Text value) {
  const Headers headers = filter.make_headers();
  headers.add(name, value);
  return headers;
}

mt_buffer* buffer_of(const Scripted& filter, Text bytes) {
  const Buffer buffer = services.buffer->create(filter.raw()->arena);
  buffer.append(bytes);
  return buffer.raw();
}

void send(const Scripted& filter, const mt_part& part) {
  services.stream->respond(filter.raw(), &part);
}

/// MILLISECONDS
void start_timer(Scripted& filter, Words words) {
  if (!filter.timer) filter.timer = filter.make_timer([&filter] { filter.fire("timer"); });
  filter.timer.start(milliseconds(words.number()));
}

/// [FILE], which must exist before the other thread posts.
void post(Scripted& filter, Words words) {
  courier.value().deliver(
      filter.make_ticket(), [&filter] { filter.fire("posted"); }, std::string(words.rest));
}

/// CLUSTER [TIMEOUT_MS [PATH BODY]]
void call(Scripted& filter, Words words) {
  mortise::Call request{.cluster = words.next(), .headers = filter.make_headers()};
  request.timeout = milliseconds(words.number());
  if (!words.rest.empty()) {
    request.headers.set(":method", "POST");
    request.headers.set(":path", words.next());
    request.body = words.rest;
  }
  filter.call(request, [&filter](const mt_call_result& result) {
    filter.note("failure=" + std::to_string(result.failure));
    if (result.failure == MT_FAILURE_NONE) {
      filter.note("answer=" + std::to_string(result.status) + " " +
                  std::string(Headers(result.headers)["x-path"]) + " " +
                  std::string(view(result.body)));
    }
    filter.fire("called");
  });
}

/// STATUS [BODY]
void reply(Scripted& filter, Words words) {
  const auto status = words.number();
  filter.reply(status, words.rest, "scripted",
               one_header(filter, "x-replier", filter.settings().name));
}

/// MIB of zeros to send, as fast as the host lets it.
void produce(Scripted& filter, Words words) {
  const Buffer buffer = buffer_of(filter, "");
  filter.producer = filter.make_timer([&filter, blocks = words.number(), buffer]() mutable {
    static std::array<char, size_t{1024} * 1024> zeros;
    if (filter.is_blocked || blocks == 0) return;
    buffer.append({zeros.data(), zeros.size()});
    send(filter, {.body = buffer.raw(), .end = --blocks == 0});
    filter.producer.start({});
  });
  filter.producer.start({});
}

/// SIDE NAME VALUE
void set_header(Scripted& filter, Words words) {
  const Headers headers = services.stream->headers(filter.raw(), words.side());
  const Text name = words.next();
  headers.set(name, words.rest);
}

void capitalize(Scripted& filter, Words) {
  std::string text = filter.data.text();
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  filter.data.replace(text);
}

/// SIDE TEXT
void inject(Scripted& filter, Words words) {
  const Buffer kept = filter.kept(words.side());
  kept.append(words.rest);
}

/// SIDE TEXT
void replace_kept(Scripted& filter, Words words) {
  const Buffer kept = filter.kept(words.side());
  kept.replace(words.rest);
}

/// SIDE VALUE
void add_trailer(Scripted& filter, Words words) {
  const auto trailers = filter.add_trailers(words.side());
  if (!trailers) return filter.note("no trailers");
  trailers->add("x-added", words.rest);
}

/// NAMESPACE
void note_metadata(Scripted& filter, Words words) {
  filter.note("metadata=" + std::string(filter.metadata(words.rest, "key").value_or("unset")));
}

void note_route(Scripted& filter, Words) {
  const mt_route* route = services.route->route(filter.raw());
  filter.note("route=" + std::string(route ? view(route->name) : "none"));
  std::string labels;
  for (const auto level : {MT_LEVEL_ROUTE, MT_LEVEL_VIRTUAL_HOST, MT_LEVEL_ROUTE_TABLE}) {
    const Label* label = filter.route_settings(level);
    labels += "/" + (label ? label->text : "-");
  }
  filter.note("labels=" + labels);
}

void note_info(Scripted& filter, Words) {
  const mt_stream_info& info = filter.info();
  const bool has_started = info.start_time_ms > 0 && info.start_time_ms <= services.timer->now_ms();
  filter.note("protocol=" + std::to_string(info.protocol));
  filter.note(info.secure ? "secure=1" : "secure=0");
  filter.note(has_started ? "has_started=1" : "has_started=0");
  filter.note("client_ip=" + std::string(view(info.client_ip)));
  filter.note("peer_address=" + std::string(view(info.peer_address)));
  filter.note("local_address=" + std::string(view(info.local_address)));
  filter.note("server_name=" + std::string(view(info.server_name)));
  filter.note("peer_subject=" + std::string(view(info.peer_subject)));
}

}  // namespace

bool act(Scripted& filter, Text verb, Text words) {
  static const std::map<Text, void (*)(Scripted&, Words)> verbs{
      {"continue", [](Scripted& f, Words) { f.verdict = MT_CONTINUE; }},
      {"hold", [](Scripted& f, Words) { f.verdict = MT_HOLD; }},
      {"buffer", [](Scripted& f, Words) { f.verdict = MT_BUFFER; }},
      {"resume", [](Scripted& f, Words w) { f.resume(w.side()); }},
      {"pause",
       [](Scripted& f, Words w) { services.stream->pause_request(f.raw(), w.rest == "on"); }},
      {"timer", start_timer},
      {"stop_timer", [](Scripted& f, Words) { f.timer.stop(); }},
      {"call", call},
      {"post", post},
      {"rematch", [](Scripted& f, Words) { services.route->rematch(f.raw()); }},

      {"reply", reply},
      {"reset", [](Scripted& f, Words) { f.reset("scripted"); }},
      {"throw", [](Scripted&, Words w) { throw std::runtime_error(std::string(w.rest)); }},
      // NOLINTNEXTLINE(bugprone-std-exception-baseclass): the SDK has to cope with that too.
      {"throw_number", [](Scripted&, Words) { throw 42; }},
      {"send_headers",
       [](Scripted& f, Words w) { send(f, {.headers = one_header(f, ":status", w.rest).raw()}); }},
      {"send_body", [](Scripted& f, Words w) { send(f, {.body = buffer_of(f, w.rest)}); }},
      {"send_trailers",
       [](Scripted& f, Words w) {
         send(f, {.trailers = one_header(f, "x-sent", w.rest).raw(), .end = true});
       }},
      {"send_end", [](Scripted& f, Words) { send(f, {.end = true}); }},
      {"produce", produce},

      {"set", set_header},
      {"capitalize", capitalize},
      {"discard", [](Scripted& f, Words) { f.data.drain(); }},
      {"inject", inject},
      {"replace_kept", replace_kept},
      {"add_trailer", add_trailer},
      {"set_metadata", [](Scripted& f, Words w) { f.set_metadata("test", "key", w.rest); }},

      {"count", [](Scripted& f, Words) { f.settings().counted.add(); }},
      {"log_lines",
       [](Scripted&, Words) { mortise::log(MT_LOG_ERROR, "first\r\n[forged] second\x1b[2J"); }},
      {"note_kept", [](Scripted& f, Words w) { f.note("kept=" + f.kept(w.side()).text()); }},
      {"note_metadata", note_metadata},
      {"note_route", note_route},
      {"note_info", note_info}};
  const auto found = verbs.find(verb);
  if (found == verbs.end()) return false;
  found->second(filter, Words{words});
  return true;
}

}  // namespace scripted
