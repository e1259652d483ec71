// What every codec promises the host.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include "peer.hpp"

namespace codec_test {
namespace {

const char* any_codec() {
  const char* name = nullptr;
  SUBCASE("http1") { name = "http1"; }
  SUBCASE("http2") { name = "http2"; }
  return name;
}

TEST_CASE("codecs: the image leaves the process after use") {
  const std::string name = any_codec();
  {
    Connection connection(name);
    connection.client.start({request("POST"), "hi"});
    connection.settle();
    CHECK(connection.server.last().received.end);
  }
  CHECK(dlopen(LoadedCodec::path_of(name).c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

TEST_CASE("codecs: nothing of an invalid request is written") {
  const std::string name = any_codec();
  const auto with = [](const std::string& key, const std::string& value) {
    return request("POST", "/", {{key, value}});
  };
  Fields bad_authority = request("GET");
  bad_authority[0].second = "a/b";

  for (const Message& part : std::vector<Message>{{request("GET /")},
                                                  {request("")},
                                                  {{{":method", "CONNECT"}}},
                                                  {request("GET", "/ HTTP/1.1")},
                                                  {request("GET", "http://other/")},
                                                  {bad_authority},
                                                  {with(":path", "/again")},
                                                  {with(":other", "a")},
                                                  {with("a:b", "c")},
                                                  {with("", "c")},
                                                  {with("Transfer-Encoding", "chunked")},
                                                  {with("a", "b\r\nc: d")},
                                                  {with("content-length", "x")},
                                                  {with("content-length", "1")},
                                                  {with("content-length", "1"), "ab"},
                                                  {request("POST"), "a", {{"a", "\n"}}},
                                                  {.body = "no headers"}}) {
    Connection connection(name);
    CHECK(connection.client.start(part).reset == MT_RESET_INVALID_SEND);
    CHECK(connection.client.written().empty());
    connection.client.close(connection.client.last());
  }
}

TEST_CASE("codecs: both ends count the bytes on the wire") {
  Connection connection(any_codec());
  const Exchange& near = connection.client.start({request("POST"), "hi"});
  const size_t request_size = connection.client.output->size;
  connection.settle();
  Exchange& far = connection.server.last();
  connection.server.send(far, {response(200), "hello"});
  const size_t response_size = connection.server.output->size;
  connection.settle();

  CHECK(near.bytes_sent == request_size);
  CHECK(far.bytes_received == request_size);
  CHECK(far.bytes_sent == response_size);
  CHECK(near.bytes_received == response_size);
  CHECK(counters().empty());
}

TEST_CASE("codecs: a name that was edited in place cannot smuggle framing") {
  Connection connection(any_codec());
  Exchange& exchange = connection.client.new_exchange();
  mt_headers* headers = Peer::make_headers(exchange, request("GET", "/", {{"a", "chunked"}}));
  mt_headers_find(headers, mt_cstr("a"))->name = mt_cstr("transfer-encoding");
  connection.client.send_part(exchange, {.headers = headers, .end = true});
  CHECK(exchange.reset == MT_RESET_INVALID_SEND);
}

TEST_CASE("codecs: a response that contradicts its length never looks whole") {
  const std::string name = any_codec();
  for (const char* rest : {"", "too long"}) {
    Connection connection(name);
    const Exchange& near = connection.client.start({request("GET")});
    connection.settle();
    Exchange& far = connection.server.last();
    connection.server.send(far, {response(200, {{"content-length", "3"}}), "a", {}, false});
    connection.server.send(far, {.body = rest});
    connection.settle();
    CHECK(far.reset == MT_RESET_INVALID_SEND);
    CHECK(near.received.body == "a");
    CHECK_FALSE(near.received.end);
  }
}

}  // namespace
}  // namespace codec_test
