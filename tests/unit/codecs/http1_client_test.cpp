#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

const std::string kOk = "HTTP/1.1 200 OK\r\n";
const std::string kEmptyOk = kOk + "Content-Length: 0\r\n\r\n";

struct Client : private LoadedCodec, Peer {
  explicit Client(const Options& options = {})
      : LoadedCodec("http1", options), Peer(*this, Role::kClient) {}

  std::string write(const Message& part) {
    start(part);
    return written();
  }

  Exchange& fetch(const std::string& answer, const std::string& method = "GET") {
    start({request(method)});
    receive(answer);
    return last();
  }
};

TEST_CASE("http1 client: framing of requests") {
  const std::string post = "POST / HTTP/1.1\r\nhost: a\r\n";
  const std::string chunked = post + "transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n";
  const Message with_trailers{request("POST", "/", {{"content-length", "2"}}), "hi", {{"a", "b"}}};

  CHECK(Client().write({request("GET")}) == "GET / HTTP/1.1\r\nhost: a\r\n\r\n");
  CHECK(Client().write({request("POST")}) == post + "content-length: 0\r\n\r\n");
  CHECK(Client().write({request("POST"), "hi", {{"a", "b"}}}) == chunked + "\r\n");
  CHECK(Client().write(with_trailers) == post + "content-length: 2\r\n\r\nhi");
  CHECK(Client({{"enable_trailers", {true}}}).write(with_trailers) == chunked + "a: b\r\n\r\n");
}

TEST_CASE("http1 client: cookies are joined and hop-by-hop headers dropped") {
  const Fields fields = {{"cookie", "a=1"}, {"transfer-encoding", "chunked"},
                         {"te", "gzip"},    {"te", "trailers"},
                         {"host", "other"}, {"cookie", "b=2"}};
  CHECK(Client().write({request("GET", "/", fields)}) ==
        "GET / HTTP/1.1\r\nhost: a\r\ncookie: a=1; b=2\r\nte: trailers\r\n\r\n");
}

TEST_CASE("http1 client: responses without a body") {
  Client client;
  SUBCASE("HEAD") { client.fetch(kOk + "Content-Length: 5\r\n\r\n", "HEAD"); }
  SUBCASE("chunked HEAD") { client.fetch(kOk + "Transfer-Encoding: chunked\r\n\r\n", "HEAD"); }
  SUBCASE("204 with no reason") { client.fetch("HTTP/1.1 204\r\n\r\n"); }
  SUBCASE("304") { client.fetch("HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n"); }
  CHECK(client.last().received.end);
  client.close(client.last());
  CHECK_FALSE(client.retired);
  CHECK(client.fetch(kEmptyOk).received.end);
}

TEST_CASE("http1 client: interim responses are reported, up to a limit") {
  const std::string hints = "HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n";
  Client client;
  const Exchange& exchange = client.fetch("HTTP/1.1 100 Continue\r\n\r\n" + hints + kEmptyOk);
  CHECK(exchange.interim == std::vector<unsigned>{100, 103});
  CHECK(exchange.received == Message{response(200, {{"content-length", "0"}})});

  Client flooded;
  flooded.fetch("");
  for (int i = 0; i < 100; ++i) flooded.receive(hints);
  CHECK(flooded.last().reset == MT_RESET_PROTOCOL_ERROR);
}

TEST_CASE("http1 client: a body may end with the connection, even while paused") {
  Client client;
  Exchange& exchange = client.fetch(kOk + "\r\nuntil ");
  CHECK(client.retired);
  client.pause(exchange, true);
  CHECK(client.receive("the end", true) == MT_RECEIVE_STALLED);
  CHECK_FALSE(exchange.received.end);
  client.pause(exchange, false);
  client.receive("", true);
  CHECK(exchange.received == Message{response(200), "until the end"});
}

TEST_CASE("http1 client: a truncated body is left for the host to reset") {
  Client client;
  const Exchange& exchange = client.fetch(kOk + "Content-Length: 5\r\n\r\nhi");
  CHECK(client.receive("", true) == MT_RECEIVE_MORE);
  CHECK_FALSE(exchange.received.end);
  CHECK_FALSE(exchange.reset);
}

TEST_CASE("http1 client: malformed responses") {
  for (const char* head :
       {"SSH-2.0", "HTTP/1.1 20 OK", "HTTP/1.1 2000", "HTTP/1.1 099 Low", "HTTP/1.1 101 Switching",
        "HTTP/1.1 200 OK\r\nA : b", "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 1",
        "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked"}) {
    INFO(std::string(head));
    Client client;
    CHECK(client.fetch(std::string(head) + "\r\n\r\n").reset == MT_RESET_PROTOCOL_ERROR);
    CHECK(client.last().received.headers.empty());
    CHECK(client.retired);
  }
}

TEST_CASE("http1 client: whole responses after which the link is not reused") {
  Client client;
  SUBCASE("close") { client.fetch(kOk + "Connection: close\r\nContent-Length: 0\r\n\r\n"); }
  SUBCASE("HTTP/1.0") { client.fetch("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"); }
  SUBCASE("bytes follow") { client.fetch(kEmptyOk + kEmptyOk); }
  SUBCASE("the request is unfinished") {
    client.start({.headers = request("POST"), .end = false});
    client.receive(kEmptyOk);
  }
  CHECK(client.last().received.end);
  client.close(client.last());
  CHECK(client.retired);
  CHECK(client.failure.empty());
}

TEST_CASE("http1 client: bytes on an idle link break it") {
  Client client;
  client.receive("HTTP/1.1 408 Request Timeout\r\n\r\n");
  CHECK(client.failure == "http1.unsolicited_response");
}

}  // namespace
}  // namespace codec_test
