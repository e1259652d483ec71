#include <doctest/doctest.h>

#include "probe_options.hpp"

using mortise::Harness;
using mortise::Message;

TEST_CASE("an exception is a 500 for that stream alone") {
  Harness harness(probe_options());
  for (const std::string place : {"start", "request-headers", "request-body", "request-trailers",
                                  "response-headers", "timer", "post", "call"}) {
    CAPTURE(place);
    const Message request{
        .headers = {{":path", "/throw/" + place}}, .body = {"text"}, .trailers = {{"x-a", "b"}}};
    CHECK(harness.send(request).status() == 500);
    CHECK(harness.send().status() == 200);
  }
}

TEST_CASE("an exception after the response has begun resets the stream") {
  Harness harness(probe_options());
  harness.answer("backend", {.body = {"text"}});

  CHECK_THROWS_WITH(harness.send(get("/throw/response-body")), "the proxy reset the stream");
  CHECK(harness.send().text() == "text");
}

TEST_CASE("a timer, another thread or a call resumes a held request") {
  Harness harness(probe_options());
  for (const std::string source : {"timer", "post", "call"}) {
    CHECK(harness.send(get("/" + source)).status() == 200);
    CHECK(harness.seen("backend").at(0).header("x-resumed-by") == source);
  }
}

TEST_CASE("a filter reads its route's settings, stream info and metadata") {
  Harness::Options options = probe_options();
  CHECK(Harness(options).send().header("x-label") == "plain");

  options.per_route = "probe: {'@type': type.googleapis.com/test.ProbeRoute, label: routed}";
  const Message response = Harness(options).send();
  CHECK(response.header("x-label") == "routed");
  CHECK(response.header("x-client") == "127.0.0.1");
}

TEST_CASE("state and counters outlast a reload") {
  Harness harness(probe_options());
  for (const char* predecessors : {"0", "1", "2"}) {
    CHECK(harness.send().header("x-predecessors") == predecessors);
    harness.reload();
  }
  CHECK(harness.stat("http.test.probe.streams") == 3);
}
