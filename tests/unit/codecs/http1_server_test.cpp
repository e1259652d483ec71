#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

using namespace std::string_literals;

const std::string kGet = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
const std::string kPost = "POST / HTTP/1.1\r\nHost: a\r\n";
const std::string kChunked = kPost + "Transfer-Encoding: chunked\r\n\r\n";

struct Server : private LoadedCodec, Peer {
  explicit Server(const Options& options = {})
      : LoadedCodec("http1", options), Peer(*this, Role::kServer) {}

  const Message& read(const std::string& bytes) {
    receive(bytes);
    return last().received;
  }

  std::string answer(const Message& part) {
    send(last(), part);
    return written();
  }
};

std::string repeated(const std::string& text, size_t times) {
  std::string result;
  while (times-- != 0) result += text;
  return result;
}

/// The status that `bytes` are refused with. A good request that follows must not be read.
unsigned refusal(const std::string& bytes, const Options& options = {}) {
  INFO(bytes);
  Server server(options);
  server.receive(bytes + kGet);
  CHECK(server.retired);
  CHECK_FALSE(server.last().received.end);
  CHECK(server.answer({response(400)}).find("connection: close\r\n") != std::string::npos);
  server.close(server.last());
  server.receive(kGet);
  CHECK(server.exchanges.size() == 1);
  return server.last().rejected;
}

TEST_CASE("http1 server: a request is reported in the common form") {
  Server server;
  server.secure = true;
  const Message& got = server.read(
      "\r\nPUT /a?b HTTP/1.1\r\nHOST: h:1\r\nX-Pad: \t a\tb \r\nKeep-Alive: 5\r\nEmpty:\r\n"
      "Content-Length: 2\r\nTE: gzip\r\n\r\nhi");
  const Fields expected = {{":authority", "h:1"},   {":path", "/a?b"}, {":method", "PUT"},
                           {":scheme", "https"},    {"x-pad", "a\tb"}, {"empty", ""},
                           {"content-length", "2"}, {"te", "gzip"}};
  CHECK(got == Message{expected, "hi"});
  CHECK_FALSE(server.retired);
}

TEST_CASE("http1 server: bad request lines and hosts") {
  for (const char* line :
       {"G@T / HTTP/1.1", "GET  / HTTP/1.1", "GET / HTTP/1.1 ", "GET / HTTP/1.2", "GET /",
        "GET /a b HTTP/1.1", "GET /a\tb HTTP/1.1", "GET /\x7f HTTP/1.1", "GET /#a HTTP/1.1",
        "GET /\xc3\xa9 HTTP/1.1", "GET a/b HTTP/1.1", "GET * HTTP/1.1", "GET ftp://a/ HTTP/1.1",
        "GET http:/// HTTP/1.1", "GET http://u@a/ HTTP/1.1", " GET / HTTP/1.1", "\rGET / HTTP/1.1",
        "CONNECT / HTTP/1.1"}) {
    CHECK(refusal(line + "\r\nHost: a\r\n\r\n"s) == 400);
  }
  for (const char* hosts : {"", "Host:\r\n", "Host: a b\r\n", "Host: a\r\nHost: a\r\n"}) {
    CHECK(refusal("GET / HTTP/1.1\r\n"s + hosts + "\r\n") == 400);
  }
  CHECK(refusal("GET / HTTP/1.1\nHost: a\n\n") == 400);
  CHECK(refusal("GET / HTTP/1.0\r\n\r\n") == 426);
}

TEST_CASE("http1 server: another protocol is refused at its first byte") {
  Server server;
  server.receive("\x16");
  CHECK(server.last().rejected == 400);
}

TEST_CASE("http1 server: bad fields and ambiguous framing") {
  for (const char* field :
       {"A b", ": b", "A : b", "A: b\r\n c", "A: b\rc", "A: b\nC: d", "A: \x01", "\xc3\xa9: b",
        "A: a value that is long enough for a vector \x7f and more",
        "Content-Length:", "Content-Length: +1", "Content-Length: -1", "Content-Length: 0x1",
        "Content-Length: 1, 1", "Content-Length: 9223372036854775808",
        "Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nContent-Length: 1",
        "Content-Length: 0\r\nTransfer-Encoding: chunked"}) {
    CHECK(refusal(kPost + field + "\r\n\r\n") == 400);
  }
  for (const char* coding :
       {"", "gzip", "identity", "gzip, chunked", "chunked\r\nTransfer-Encoding: chunked"}) {
    CHECK(refusal(kPost + "Transfer-Encoding: " + coding + "\r\n\r\n0\r\n\r\n") == 501);
  }
  CHECK(refusal("POST / HTTP/1.0\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                {{"accept_http_10", {true}}}) == 400);
}

TEST_CASE("http1 server: bad chunks") {
  for (const char* size : {"", "z", "-1", "+1", "0x1", " 1", "1 ", "1;", "1;a=", "1;a=\"b", "1;a b",
                           "1;a\nb", "1;a=\"\r\"", "10000000000000001", "2"}) {
    CHECK(refusal(kChunked + size + "\r\nx\r\n0\r\n\r\n") == 400);
  }
  CHECK(refusal(kChunked + "1;" + repeated("a", 5000) + "\r\nx\r\n0\r\n\r\n") == 400);
  CHECK(refusal(kChunked + "0\r\nA : b\r\n\r\n") == 400);
}

TEST_CASE("http1 server: limits on headers and trailers") {
  for (const std::string& start : {kPost, kChunked + "0\r\n"}) {
    CHECK(refusal(start + "A: " + repeated("x", Peer::kMaxHeaderBytes)) == 431);
    CHECK(refusal(start + repeated("A: b\r\n", Peer::kMaxHeaderCount + 1) + "\r\n") == 431);
  }
  const std::string start = kPost + repeated("A: b\r\n", Peer::kMaxHeaderCount - 2) + "B: ";
  const std::string filler = repeated("x", Peer::kMaxHeaderBytes - start.size() - 4);
  CHECK(Server().read(start + filler + "\r\n\r\n").end);
}

TEST_CASE("http1 server: chunks, extensions and trailers") {
  const std::string bytes =
      kChunked + "A ; a = \"q\\\";\";b=c;d\r\n0123456789\r\n00\r\nSum: 1\r\nHost: x\r\n\r\n";
  Server plain;
  CHECK(plain.read(bytes).body == "0123456789");
  CHECK(plain.last().received.trailers.empty());
  CHECK(plain.last().received["transfer-encoding"] == "(none)");
  CHECK(Server({{"enable_trailers", {true}}}).read(bytes).trailers == Fields{{"sum", "1"}});
}

TEST_CASE("http1 server: forms of target") {
  const std::string rest = " HTTP/1.1\r\nHost: other\r\n\r\n";
  CHECK(Server().read("GET HTTP://real:1/p?q" + rest)[":authority"] == "real:1");
  CHECK(Server().read("GET http://real/p?q" + rest)[":path"] == "/p?q");
  CHECK(Server().read("GET http://real?q" + rest)[":path"] == "/?q");
  CHECK(Server().read("GET https://real" + rest)[":scheme"] == "http");
  CHECK(Server().read("OPTIONS *" + rest)[":path"] == "*");
  CHECK(Server().read("CONNECT real:443" + rest)[":authority"] == "real:443");
  CHECK(refusal("GET http://real/" + rest, {{"allow_absolute_url", {false}}}) == 404);
}

TEST_CASE("http1 server: HTTP/1.0") {
  Server server({{"accept_http_10", {true}}, {"default_host_for_http_10", {.text = "home"}}});
  CHECK(server.read("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n")[":authority"] == "home");
  CHECK(server.last().protocol == MT_HTTP10);
  CHECK(server.answer({.headers = response(100), .end = false}).empty());

  SUBCASE("stays open if the length is known") {
    CHECK(server.answer({response(200)}) ==
          "HTTP/1.0 200 OK\r\ncontent-length: 0\r\nconnection: keep-alive\r\n\r\n");
    CHECK_FALSE(server.retired);
  }
  SUBCASE("closes if it is not") {
    CHECK(server.answer({response(200), "hi"}) == "HTTP/1.0 200 OK\r\nconnection: close\r\n\r\nhi");
    CHECK(server.retired);
  }
}

TEST_CASE("http1: a default host that is no host is refused") {
  CHECK(LoadedCodec("http1", {{"default_host_for_http_10", {.text = "a/b"}}}).config() == nullptr);
}

TEST_CASE("http1 server: framing of responses") {
  const auto answer = [](const std::string& method, const Message& part) {
    Server server;
    server.receive(method + " / HTTP/1.1\r\nHost: a\r\n\r\n");
    return server.answer(part);
  };
  const Fields sized = {{"content-length", "2"}};
  CHECK(answer("GET", {response(404)}) == "HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n");
  CHECK(answer("GET", {response(299, {{"connection", "close"}, {"upgrade", "x"}}), "hi"}) ==
        "HTTP/1.1 299 Unknown\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n");
  CHECK(answer("HEAD", {response(200, sized), "hi"}) ==
        "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n");
  CHECK(answer("HEAD", {response(200), "hi"}) ==
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n");
  CHECK(answer("GET", {response(204, sized), "hi"}) == "HTTP/1.1 204 No Content\r\n\r\n");
  CHECK(answer("GET", {response(304, sized)}) ==
        "HTTP/1.1 304 Not Modified\r\ncontent-length: 2\r\n\r\n");
  CHECK(answer("GET", {.headers = response(100), .end = false}) == "HTTP/1.1 100 Continue\r\n\r\n");
}

TEST_CASE("http1 server: proper case") {
  Server server({{"header_key_format", {.fields = {{"proper_case_words", {}}}}}});
  server.receive(kGet);
  CHECK(server.answer({response(200, {{"foo$b#$are-2x", "v"}})}) ==
        "HTTP/1.1 200 OK\r\nFoo$B#$Are-2x: v\r\nContent-Length: 0\r\n\r\n");
}

TEST_CASE("http1 server: a pipelined request waits for its turn") {
  Server server;
  CHECK(server.receive(kGet) == MT_RECEIVE_MORE);
  CHECK(server.receive(kGet, true) == MT_RECEIVE_STALLED);
  server.answer({response(200)});
  CHECK(server.exchanges.size() == 1);
  server.close(server.last());
  CHECK(server.receive() == MT_RECEIVE_MORE);
  CHECK(server.exchanges.size() == 2);
  CHECK_FALSE(server.retired);
}

TEST_CASE("http1 server: a pause leaves the body unread") {
  Server server;
  server.receive(kPost + "Content-Length: 2\r\n\r\n");
  server.pause(server.last(), true);
  CHECK(server.receive("hi") == MT_RECEIVE_STALLED);
  CHECK(server.unread() == 2);
  server.pause(server.last(), false);
  CHECK(server.read("").body == "hi");
}

TEST_CASE("http1 server: when a response says that the connection will close") {
  Server server;
  SUBCASE("the client asked") { server.receive(kPost + "Connection: a, Close\r\n\r\n"); }
  SUBCASE("the request is unread") { server.receive(kChunked); }
  SUBCASE("draining") {
    server.drain(MT_DRAIN_NOTICE);
    server.receive(kGet);
    CHECK_FALSE(server.retired);
  }
  CHECK(server.answer({response(204)}) == "HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
  CHECK(server.retired);
}

TEST_CASE("http1 server: a response that begins early need not close") {
  Server server;
  server.receive(kChunked);
  CHECK(server.answer({.headers = response(200), .end = false}).find("close") == std::string::npos);
  server.answer({});
  bool request_ends = false;
  SUBCASE("the request ends") { request_ends = server.read("0\r\n\r\n").end; }
  SUBCASE("it does not") {}
  server.close(server.last());
  CHECK(server.retired == !request_ends);
}

TEST_CASE("http1 server: the final drain retires an idle link") {
  Server server;
  server.drain(MT_DRAIN_FINAL);
  server.receive(kGet);
  CHECK(server.retired);
  CHECK(server.exchanges.empty());
}

}  // namespace
}  // namespace codec_test
