// Upgrades and CONNECT.
#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

const Fields kUpgrade = {{"upgrade", "websocket"}};
const Options kAllowConnect = {{"allow_connect", {true}}};
const std::string kHandshake = "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\n";

TEST_CASE("tunnels: both protocols carry both kinds in one form") {
  for (const std::string name : {"http1", "http2"}) {
    for (const bool upgrades : {true, false}) {
      Connection connection(name, kAllowConnect);
      const Fields head = upgrades ? request("GET", "/", kUpgrade) : request("CONNECT");
      Exchange& near = connection.client.start({head, "early", {}, false});
      connection.settle();
      Exchange& far = connection.server.last();
      CHECK(far.received[":method"] == (upgrades ? "GET" : "CONNECT"));
      CHECK(far.received[":path"] == (upgrades ? "/" : "(none)"));
      CHECK(far.received["upgrade"] == (upgrades ? "websocket" : "(none)"));

      const Fields answer =
          upgrades ? response(101, kUpgrade) : response(200, {{"content-length", "0"}});
      connection.server.send(far, {answer, "hello", {}, false});
      connection.settle();
      connection.client.send(near, {.body = " late", .end = false});
      connection.settle();
      CHECK(near.received[":status"] == (upgrades ? "101" : "200"));
      CHECK(near.received["upgrade"] == far.received["upgrade"]);
      CHECK(near.received.body == "hello");
      CHECK(far.received.body == "early late");
      CHECK_FALSE((near.received.end || far.received.end));
    }
  }
}

TEST_CASE("tunnels: an HTTP/1 client holds its bytes until the answer") {
  const LoadedCodec codec("http1");
  Peer client(codec, Role::kClient);
  Exchange& exchange = client.start({.headers = request("CONNECT"), .end = false});
  CHECK_FALSE(client.send(exchange, {.body = "early"}));
  CHECK(client.written() == "CONNECT a HTTP/1.1\r\nhost: a\r\n\r\n");
  CHECK_FALSE(client.output_ended);

  SUBCASE("accepted") {
    client.receive("HTTP/1.1 200 OK\r\n\r\n");
    CHECK(client.written() == "early");
    CHECK(client.output_ended);
  }
  SUBCASE("refused") {
    client.receive("HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n");
    CHECK(client.written().empty());
    CHECK(exchange.received.end);
  }
  CHECK(exchange.writable == 1);
  CHECK(client.retired);
}

TEST_CASE("tunnels: an HTTP/1 server reads nothing until it has answered") {
  const LoadedCodec codec("http1");
  Peer server(codec, Role::kServer);
  const std::string early = "GET /next HTTP/1.1\r\nHost: a\r\n\r\n";
  CHECK(server.receive(kHandshake + "Upgrade: websocket\r\n\r\n" + early) == MT_RECEIVE_STALLED);
  Exchange& exchange = server.last();
  CHECK(exchange.received.body.empty());

  SUBCASE("accepted, and then half closed") {
    server.send(exchange, {.headers = response(101, kUpgrade), .end = false});
    CHECK(server.input_resumed);
    server.receive({}, /*eof=*/true);
    CHECK(exchange.received.body == early);
    CHECK((exchange.received.end && server.stays_open && !server.output_ended));
    server.send(exchange, {.body = "bye"});
    CHECK(server.written().ends_with("connection: upgrade\r\n\r\nbye"));
    CHECK(server.output_ended);
  }
  SUBCASE("refused") {
    server.send(exchange, {response(200)});
    CHECK(server.written().ends_with("connection: close\r\n\r\n"));
    server.receive();
    CHECK(exchange.received.body.empty());
    server.close(exchange);
    server.receive(early);
    CHECK(server.exchanges.size() == 1);
  }
}

TEST_CASE("tunnels: offers that an HTTP/1 server passes over") {
  const LoadedCodec codec("http1");
  for (const std::string& bytes :
       {kHandshake + "Upgrade: h2c\r\nHTTP2-Settings: a\r\n\r\n",
        kHandshake + "Upgrade: websocket\r\nContent-Length: 1\r\n\r\na",
        std::string("GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\r\n")}) {
    Peer server(codec, Role::kServer);
    server.receive(bytes);
    CHECK(server.last().received.end);
    CHECK(server.last().received["upgrade"] == "(none)");
    CHECK(server.last().received["http2-settings"] == "(none)");
    CHECK_FALSE(server.retired);
  }
}

TEST_CASE("tunnels: an HTTP/2 client waits to hear whether the server allows upgrades") {
  for (const bool allowed : {true, false}) {
    const LoadedCodec codec("http2", {{"allow_connect", {allowed}}});
    Peer client(codec, Role::kClient);
    Peer server(codec, Role::kServer);
    const Exchange& kept = client.start({request("GET", "/", kUpgrade), "early"});
    client.close(client.start({request("GET", "/", kUpgrade)}));
    server.receive(client.written());
    CHECK(server.exchanges.empty());

    client.receive(server.written());
    server.receive(client.written());
    REQUIRE(server.exchanges.size() == (allowed ? 1 : 0));
    if (allowed) {
      CHECK(server.last().received.body == "early");
      CHECK(kept.writable == 1);
    } else {
      CHECK(kept.reset == MT_RESET_NO_TUNNELS);
    }
  }
}

}  // namespace
}  // namespace codec_test
