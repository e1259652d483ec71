#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

TEST_CASE("http1 options: allow_chunked_length drops the length") {
  Connection connection("http1", {{"allow_chunked_length", {true}}});
  connection.server.receive(
      "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\nhi\r\n0\r\n\r\n");
  const Message& received = connection.server.last().received;
  CHECK((received.end && received.body == "hi"));
  CHECK(received["content-length"] == "(none)");
}

TEST_CASE("http1 options: send_fully_qualified_url") {
  Connection connection("http1", {{"send_fully_qualified_url", {true}}});
  connection.client.start({request("GET", "/b?c")});
  CHECK(connection.client.written() == "GET http://a/b?c HTTP/1.1\r\nhost: a\r\n\r\n");
}

TEST_CASE("http1 options: a request without a host is reported, and may cost only itself") {
  for (const bool lenient : {true, false}) {
    Connection connection("http1", {{"override_stream_error_on_invalid_http_message", {lenient}}});
    Peer& server = connection.server;
    server.receive("GET /a HTTP/1.1\r\n\r\n");
    CHECK(server.last().rejected == 400);
    CHECK(server.last().received[":path"] == "/a");
    server.send(server.last(), {response(400)});
    server.close(server.last());
    CHECK(server.retired != lenient);
  }
}

}  // namespace
}  // namespace codec_test
