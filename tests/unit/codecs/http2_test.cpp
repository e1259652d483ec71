// A client and a server of the HTTP/2 codec, talking to each other.
#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

constexpr size_t kWindow = 65535;

struct Http2 : Connection {
  Http2()
      : Connection("http2", {{"initial_stream_window_size", {kWindow}},
                             {"initial_connection_window_size", {kWindow}},
                             {"max_concurrent_streams", {2}}}) {}

  struct Ends {
    Exchange& near;  ///< The client's.
    Exchange& far;
  };

  Ends begin(const Message& first = {.headers = request("POST"), .end = false}) {
    Exchange& near = client.start(first);
    settle();
    return {near, server.last()};
  }
};

TEST_CASE_FIXTURE(Http2, "http2: a pause withholds the credit of its own stream only") {
  const std::string large(3 * kWindow, 'x');
  auto [slow, slow_far] = begin();
  server.pause(slow_far, true);
  CHECK_FALSE(client.send(slow, {.body = large, .end = false}));
  CHECK_FALSE(client.send(slow, {.body = "!", .trailers = {{"sum", "1"}}}));
  settle();
  CHECK(slow_far.received.body.size() == kWindow);
  CHECK(slow.writable == 0);

  CHECK(begin({request("POST"), large}).far.received.end);

  server.pause(slow_far, false);
  settle();
  CHECK(slow_far.received.body == large + "!");
  CHECK(slow_far.received.trailers == Fields{{"sum", "1"}});
  CHECK(slow.writable == 1);
}

TEST_CASE_FIXTURE(Http2, "http2: a small backlog blocks only once the message has ended") {
  auto [near, far] = begin();
  CHECK(client.send(near, {.body = std::string(kWindow + 1, 'x'), .end = false}));
  CHECK_FALSE(client.send(near, {}));
  settle();
  CHECK(near.writable == 1);
  CHECK(far.received.end);
}

TEST_CASE_FIXTURE(Http2, "http2: closing a stream with a backlog cancels it alone") {
  auto [near, far] = begin({request("POST"), "hi"});
  server.send(far, {response(200), std::string(3 * kWindow, 'x')});
  server.close(far);
  settle();
  CHECK(near.reset == MT_RESET_BY_PEER);
  CHECK_FALSE(near.received.end);
  client.close(near);
  CHECK(begin({request("GET")}).far.received.end);
}

TEST_CASE_FIXTURE(Http2, "http2: a client's cancel reaches the server") {
  auto [near, far] = begin();
  client.close(near);
  settle();
  CHECK(far.reset == MT_RESET_BY_PEER);
}

TEST_CASE_FIXTURE(Http2, "http2: an early response survives the reset that follows it") {
  auto [near, far] = begin();
  server.pause(far, true);
  CHECK_FALSE(client.send(near, {.body = std::string(3 * kWindow, 'x'), .end = false}));
  server.send(far, {response(413), "too large"});
  server.close(far);
  settle();
  CHECK(near.received == Message{response(413), "too large"});
  CHECK_FALSE(near.reset);
  CHECK(near.writable == 1);
  CHECK(client.send(near, {.body = "dropped"}));
  CHECK(client.written().empty());
}

TEST_CASE_FIXTURE(Http2, "http2: interim responses, and no body for HEAD") {
  auto [near, far] = begin({request("HEAD")});
  server.send(far, {.headers = response(103), .end = false});
  server.send(far, {.headers = response(200, {{"content-length", "4"}}), .end = false});
  server.send(far, {.body = "body"});
  settle();
  CHECK(near.interim == std::vector<unsigned>{103});
  CHECK(near.received == Message{response(200, {{"content-length", "4"}})});
}

TEST_CASE_FIXTURE(Http2, "http2: cookie pieces are joined and counted once") {
  const Fields pieces(100, {"cookie", "a=1"});
  std::string joined = "a=1";
  for (size_t i = 1; i < pieces.size(); ++i) joined += "; a=1";
  CHECK(begin({request("GET", "/", pieces)}).far.received["cookie"] == joined);
}

TEST_CASE_FIXTURE(Http2, "http2: headers past the limits reset their stream") {
  Fields fields;
  SUBCASE("count") { fields.assign(Peer::kMaxHeaderCount, {"a", "b"}); }
  SUBCASE("bytes") { fields = {{"a", std::string(Peer::kMaxHeaderBytes, 'b')}}; }
  SUBCASE("cookies") { fields.assign(Peer::kMaxHeaderBytes, {"cookie", ""}); }
  auto [near, far] = begin({request("GET", "/", fields)});
  CHECK(far.reset == MT_RESET_PROTOCOL_ERROR);
  CHECK(far.received.headers.empty());
  CHECK(near.reset == MT_RESET_BY_PEER);
  CHECK(begin({request("GET")}).far.received.end);
}

TEST_CASE("http2: concurrency follows the server, which refuses the excess") {
  const LoadedCodec usual("http2");
  const LoadedCodec narrow("http2", {{"max_concurrent_streams", {1}}});
  Peer client(usual, Role::kClient);
  Peer server(narrow, Role::kServer);
  CHECK(client.concurrency() == 1024);
  const Exchange& first = client.start({request("GET")});
  const Exchange& second = client.start({request("GET")});
  server.receive(client.written());
  client.receive(server.written());

  CHECK(client.concurrency() == 1);
  CHECK_FALSE(first.reset);
  CHECK(second.reset == MT_RESET_REFUSED);
  CHECK(client.start({request("GET")}).reset == MT_RESET_REFUSED);
}

TEST_CASE_FIXTURE(Http2, "http2: draining serves what is on its way, and refuses the rest") {
  server.drain(MT_DRAIN_NOTICE);
  const Exchange& in_time = client.start({request("GET")});
  server.receive(client.written());
  CHECK_FALSE(server.retired);

  server.drain(MT_DRAIN_FINAL);
  const Exchange& late = client.start({request("GET")});
  settle();
  CHECK(server.retired);
  CHECK(client.retired);
  CHECK(late.reset == MT_RESET_REFUSED);
  CHECK(client.start({request("GET")}).reset == MT_RESET_REFUSED);

  REQUIRE(server.exchanges.size() == 1);
  server.send(server.last(), {response(200), "hi"});
  settle();
  CHECK(in_time.received == Message{response(200), "hi"});
  CHECK(client.failure + server.failure == "");
}

TEST_CASE("http2: a request on an idle link is preceded by a ping") {
  const Options keepalive = {{"connection_idle_interval", {100}}, {"timeout", {7}}};
  Connection connection("http2", {{"connection_keepalive", {.fields = keepalive}}});
  Peer& client = connection.client;
  client.start({request("GET")});
  CHECK(client.timer_ms == 0);

  now_ms() += 101;
  client.start({request("GET")});
  CHECK(client.timer_ms == 7);
  SUBCASE("answered") {
    connection.settle();
    CHECK(client.timer_ms == 0);
  }
  SUBCASE("ignored") {
    client.fire_timer();
    CHECK(client.failure == "http2.keepalive_timeout");
  }
}

TEST_CASE("http2: custom settings that are refused") {
  const auto accepts = [](const std::vector<std::pair<int, int>>& parameters) {
    mt_config list;
    for (const auto& [id, value] : parameters) {
      list.items.push_back({.fields = {{"identifier", {id}}, {"value", {value}}}});
    }
    const Options options = {{"custom_settings_parameters", list}, {"hpack_table_size", {0}}};
    return LoadedCodec("http2", options).config() != nullptr;
  };
  CHECK(accepts({{3, 1}, {99, 1}, {99, 1}}));
  CHECK_FALSE(accepts({{99, 1}, {99, 2}}));
  for (const int id : {1, 2, 5, 8}) CHECK_FALSE(accepts({{id, 1}}));
}

}  // namespace
}  // namespace codec_test
