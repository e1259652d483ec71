// A filter that uses each part of the C++ wrappers when the request's path asks for it.

#include <thread>

#include <mortise/filter.hpp>

namespace {

using mortise::Buffer;
using mortise::Headers;

unsigned predecessors = 0;

struct Label {
  explicit Label(const mortise::Setup& setup)
      : text(setup.config["label"].string()),
        number(setup.config["number"].integer()),
        streams(setup.stat_prefix + "probe.streams") {}

  std::string text;
  int64_t number;
  mortise::Counter streams;
};

class Probe : public mortise::Filter<Label> {
 public:
  void on_start() {
    settings().streams.add();
    path_ = request_headers()[":path"];
    throw_at("start");
  }

  mt_verdict on_request_headers(Headers /*headers*/, bool /*end*/) {
    throw_at("request-headers");
    set_metadata("probe", "client", mortise::view(info().client_ip));
    if (path_ == "/reset") reset();
    if (path_.ends_with("/timer")) {
      make_timer([this] { go_on("timer"); }).start(std::chrono::milliseconds(1));
    } else if (path_.ends_with("/post")) {
      helper_ = std::jthread(
          [this, ticket = make_ticket()]() mutable { ticket.post([this] { go_on("post"); }); });
    } else if (path_.ends_with("/call")) {
      call({.cluster = "side", .headers = make_headers()}, [this](auto&) { go_on("call"); });
    } else {
      return MT_CONTINUE;
    }
    return MT_HOLD;
  }

  mt_verdict on_request_body(Buffer data, bool /*end*/) { return note("request-body", data); }

  mt_verdict on_request_trailers(Headers trailers) {
    throw_at("request-trailers");
    trailers.set("x-pieces", std::exchange(pieces_, ""));
    return MT_CONTINUE;
  }

  mt_verdict on_response_headers(Headers headers, bool /*end*/) {
    throw_at("response-headers");
    headers.set("x-label", (route_settings() ? *route_settings() : settings()).text);
    headers.set("x-number", std::to_string(settings().number));
    headers.set("x-client", metadata("probe", "client").value_or("unset"));
    headers.set("x-predecessors", std::to_string(predecessors));
    return MT_CONTINUE;
  }

  mt_verdict on_response_body(Buffer data, bool end) {
    note("response-body", data);
    if (end && path_ == "/pieces") add_trailers(MT_RESPONSE)->set("x-pieces", pieces_);
    return MT_CONTINUE;
  }

 private:
  void throw_at(const std::string& place) const {
    if (path_ == "/throw/" + place) throw std::runtime_error("asked to throw in " + place);
  }

  void go_on(const std::string& source) const {
    throw_at(source);
    request_headers().set("x-resumed-by", source);
    resume(MT_REQUEST);
  }

  mt_verdict note(const std::string& place, Buffer data) {
    throw_at(place);
    if (!data.empty()) pieces_ += "[" + std::to_string(data.size()) + "]";
    return MT_CONTINUE;
  }

  std::string_view path_;
  std::string pieces_;
  std::jthread helper_;
};

void load(const std::optional<mortise::State>& previous) {
  if (previous) predecessors = std::stoul(previous->bytes) + 1;
}

mortise::State save() { return {1, std::to_string(predecessors)}; }

}  // namespace

MORTISE_PLUGIN(.name = "probe", .version = "1",
               .factories = {mortise::http_filter<Probe>("probe", "type.googleapis.com/test.Probe"),
                             mortise::http_filter_route<Probe>(
                                 "probe", "type.googleapis.com/test.ProbeRoute")},
               .load = load, .save = save)
