// The HTTP/2 server against frames that our own client would never write.
#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

using namespace std::string_literals;

enum Type : uint8_t {
  kData = 0,
  kHeaders = 1,
  kReset = 3,
  kSettings = 4,
  kPing = 6,
  kContinuation = 9
};
enum Flags : uint8_t { kNone = 0, kEndStream = 1, kEndHeaders = 4, kPadded = 8 };
enum Code : uint8_t { kNoError = 0, kProtocolError = 1, kCancel = 8 };

std::string big_endian(uint32_t number, int bytes) {
  std::string text;
  while (bytes-- != 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::string frame(Type type, int flags, uint32_t stream, const std::string& payload = "") {
  return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
         big_endian(stream, 4) + payload;
}

std::string reset_frame(uint32_t stream, Code code) {
  return frame(kReset, kNone, stream, big_endian(code, 4));
}

/// Spells short fields as HPACK literals.
std::string headers_frame(uint32_t stream, const Fields& fields, int flags = kEndStream) {
  std::string block;
  for (const auto& [name, value] : fields) {
    block += '\0' + big_endian(name.size(), 1) + name + big_endian(value.size(), 1) + value;
  }
  return frame(kHeaders, flags | kEndHeaders, stream, block);
}

struct Server : private LoadedCodec, Peer {
  Server() : LoadedCodec("http2"), Peer(*this, Role::kServer) {
    reset_on_invalid = true;
    receive("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(kSettings, kNone, 0));
    written();
  }

  /// Feeds `next(stream)` for stream after stream, and returns how many it took to break the link.
  template <typename Function>
  uint32_t flood(Function next) {
    uint32_t rounds = 0;
    for (; rounds < 50'000 && failure.empty(); ++rounds) {
      receive(next(2 * rounds + 1));
      if (!exchanges.empty() && last().reset && last().memory) close(last());
    }
    return rounds;
  }
};

TEST_CASE_FIXTURE(Server, "http2 server: host is folded into :authority") {
  receive(headers_frame(1, request("GET", "/", {{"host", "other"}})));
  CHECK(last().received == Message{request("GET")});
  receive(
      headers_frame(3, {{":method", "GET"}, {":path", "/"}, {":scheme", "http"}, {"host", "h"}}));
  CHECK(last().received[":authority"] == "h");
  CHECK(last().received["host"] == "(none)");
}

TEST_CASE_FIXTURE(Server, "http2 server: padding is no part of the body") {
  receive(headers_frame(1, request("POST"), kNone) +
          frame(kData, kPadded | kEndStream, 1, "\x02hi\0\0"s));
  CHECK(last().received == Message{request("POST"), "hi"});
}

TEST_CASE("http2 server: a malformed request resets its stream alone") {
  const auto with = [](const std::string& name, const std::string& value) {
    return headers_frame(1, request("GET", "/", {{name, value}}));
  };
  const std::string unsized = headers_frame(1, request("PUT"), kNone);
  const std::string sized = headers_frame(1, request("PUT", "/", {{"content-length", "2"}}), kNone);
  for (const std::string& bytes :
       {with("Upper", "a"),
        with("a b", "c"),
        with("a", "b\r\nc: d"),
        with("connection", "close"),
        with("transfer-encoding", "chunked"),
        with("content-length", "1"),
        with(":path", "/"),
        headers_frame(1, request("GET /a")),
        headers_frame(1, request("GET", "/ a")),
        with("a", "\x7f"),
        with("", "a"),
        with("te", "gzip"),
        with("upgrade", "a"),
        with("keep-alive", "a"),
        with("proxy-connection", "a"),
        with("content-length", "-0"),
        with(":status", "200"),
        with(":protocol", "a"),
        with(":other", "a"),
        with("host", ""),
        headers_frame(1, request("GET", "/", {{"host", "a"}, {"host", "a"}})),
        headers_frame(1, request("GET", "/", {{"content-length", "0"}, {"content-length", "0"}})),
        headers_frame(1, request("GET", "*")),
        headers_frame(1, request("GET", "a")),
        headers_frame(1, request("GET", "")),
        headers_frame(1, request("CONNECT")),
        headers_frame(1, request("CONNECT", "/", {{":protocol", "websocket"}})),
        headers_frame(1, {{":method", "GET"}, {":path", "/"}, {":scheme", "http"}}),
        headers_frame(1, {{":method", "GET"}, {":path", "/"}, {":authority", "a"}}),
        headers_frame(1, {{":method", "CONNECT"}, {"a", "b"}, {":authority", "a"}}),
        unsized + headers_frame(1, {{"a", "b"}}, kNone),
        unsized + headers_frame(1, {{":path", "/"}}),
        sized + headers_frame(1, {{"a", "b"}}),
        sized + frame(kData, kEndStream, 1, "a"),
        sized + frame(kData, kEndStream, 1, "abc")}) {
    Server server;
    server.receive(bytes);
    CHECK(server.last().reset == MT_RESET_PROTOCOL_ERROR);
    CHECK_FALSE(server.last().received.end);
    CHECK(server.written() == reset_frame(1, kProtocolError));
    server.receive(headers_frame(3, request("GET")));
    CHECK(server.last().received.end);
  }
}

TEST_CASE("http2 client: a malformed response never looks whole") {
  const LoadedCodec codec("http2");
  const auto head = [](const Fields& fields) { return headers_frame(1, fields, kNone); };
  const std::string data = frame(kData, kEndStream, 1, "hi");
  for (const std::string& bytes :
       {head({{"a", "b"}}), head(response(20)), head(response(2000)), head(response(101)),
        head({{":status", "2x0"}}), head({{":status", "099"}}),
        head(response(200, {{":path", "/"}})), head(response(200, {{"connection", "close"}})),
        head(response(204, {{"content-length", "1"}})), headers_frame(1, response(103)),
        headers_frame(1, response(200, {{"content-length", "1"}})), head(response(103)) + data,
        head(response(304)) + data, head(response(200, {{"content-length", "1"}})) + data,
        head(response(200, {{"content-length", "3"}})) + data}) {
    Peer client(codec, Role::kClient);
    const Exchange& exchange = client.start({request("GET")});
    client.receive(frame(kSettings, kNone, 0) + bytes);
    CHECK(exchange.reset == MT_RESET_PROTOCOL_ERROR);
    CHECK_FALSE(exchange.received.end);
  }
}

TEST_CASE_FIXTURE(Server, "http2 server: by default, a malformed request breaks the link") {
  reset_on_invalid = false;
  receive(headers_frame(1, request("GET", "/", {{"Upper", "a"}})));
  CHECK(failure == "http2.protocol_error");
  CHECK(counters().at("http2.rx_messaging_error") == 1);
}

TEST_CASE_FIXTURE(Server, "http2 server: a target that HTTP/1 refuses is answered with 400") {
  receive(headers_frame(1, request("POST", "/#a"), kNone) + frame(kData, kEndStream, 1, "hi"));
  CHECK(last().rejected == 400);
  CHECK(last().received[":path"] == "/#a");
  send(last(), {response(400)});
  CHECK_FALSE(last().reset);
}

TEST_CASE_FIXTURE(Server, "http2 server: what closing a stream tells the client") {
  receive(headers_frame(1, request("POST"), kNone));
  Code expected = kCancel;
  SUBCASE("no response") {}
  SUBCASE("a whole response") {
    send(last(), {response(200)});
    written();
    expected = kNoError;
  }
  close(last());
  CHECK(written() == reset_frame(1, expected));
}

TEST_CASE_FIXTURE(Server, "http2 server: an exchange may be closed while its headers arrive") {
  const std::string bytes = headers_frame(1, request("GET"));
  receive(bytes.substr(0, 20));
  close(last());
  receive(bytes.substr(20) + headers_frame(3, request("GET")));
  CHECK(exchanges[0].received.headers.empty());
  CHECK(exchanges[1].received.end);
}

TEST_CASE_FIXTURE(Server, "http2 server: floods break the link") {
  SUBCASE("CONTINUATION") {
    receive(frame(kHeaders, kNone, 1));
    CHECK(flood([](uint32_t) { return frame(kContinuation, kNone, 1); }) < 20);
  }
  SUBCASE("unread PING") {
    CHECK(flood([](uint32_t) { return frame(kPing, kNone, 0, "12345678"); }) < 20'000);
  }
  SUBCASE("unread SETTINGS") {
    CHECK(flood([](uint32_t) { return frame(kSettings, kNone, 0); }) < 20'000);
  }
  SUBCASE("rapid reset") {
    CHECK(flood([](uint32_t id) {
            return headers_frame(id, request("GET")) + reset_frame(id, kCancel);
          }) < 5000);
  }
  SUBCASE("provoked reset") {
    CHECK(flood([](uint32_t id) { return headers_frame(id, request("GET /")); }) < 5000);
  }
}

TEST_CASE_FIXTURE(Server, "http2 server: pings are no flood if their answers are read") {
  for (int i = 0; i < 20'000; ++i) {
    receive(frame(kPing, kNone, 0, "12345678"));
    written();
  }
  CHECK(failure.empty());
}

TEST_CASE("http2: a peer that speaks HTTP/1 breaks the link") {
  const LoadedCodec codec("http2");
  for (const Role role : {Role::kClient, Role::kServer}) {
    Peer peer(codec, role);
    peer.receive("HTTP/1.1 400 Bad Request\r\n\r\n");
    CHECK(peer.failure == "http2.protocol_error");
  }
}

}  // namespace
}  // namespace codec_test
