#include <doctest/doctest.h>

#include <future>

#include "probe_options.hpp"

using doctest::Contains;
using mortise::Harness;
using mortise::Message;

TEST_CASE("missing pseudo-headers are filled in") {
  Harness harness(probe_options());

  CHECK(harness.send().status() == 200);
  const Message seen = harness.seen("backend").at(0);
  CHECK(seen.header(":method") == "GET");
  CHECK(seen.header(":authority") == "test");
  CHECK(seen.header(":path") == "/");

  harness.send({.headers = {{"x-first", "1"}, {":path", "/late"}}, .body = {"text"}});
  REQUIRE(harness.seen("backend").size() == 1);
  CHECK(harness.seen("backend").at(0).header(":method") == "POST");
  CHECK(harness.seen("backend").at(0).header(":path") == "/late");
}

TEST_CASE("a filter sees the pieces as they were given") {
  Harness harness(probe_options());
  harness.answer("backend", {.body = {"1234", "", "12345"}});

  const Message response = harness.send(
      {.headers = {{":path", "/pieces"}}, .body = {"1", "12", "123"}, .trailers = {{"x-a", "b"}}});

  CHECK(harness.seen("backend").at(0).trailer("x-pieces") == "[1][2][3]");
  CHECK(harness.seen("backend").at(0).trailer("x-a") == "b");
  CHECK(response.trailer("x-pieces") == "[4][5]");
}

TEST_CASE("bodies may be larger than any window") {
  Harness::Options options = probe_options();
  options.timeout = std::chrono::minutes(1);  // It takes seconds under a sanitizer.
  Harness harness(options);
  const std::string body(size_t{20} << 20, 'x');
  harness.answer("backend", {.body = {body, "!"}});

  CHECK((harness.send({.body = {body}}).text() == body + "!"));
  CHECK((harness.seen("backend").at(0).text() == body));
}

TEST_CASE("it goes on after a request has failed") {
  Harness::Options options = probe_options();
  options.timeout = std::chrono::seconds(1);
  Harness harness(options);

  CHECK_THROWS_WITH(harness.send(get("/reset")), "the proxy reset the stream");
  harness.fail("backend", MT_FAULT_RESET);
  CHECK(harness.send().status() == 503);
  harness.fail("backend", MT_FAULT_STALL);
  CHECK_THROWS_WITH(harness.send(), "no whole response after 1000 ms");
  harness.answer("backend", {.headers = {{":status", "204"}}});
  CHECK(harness.send().status() == 204);
}

TEST_CASE("stats count from the start of each harness") {
  for (int round = 0; round < 2; ++round) {
    Harness harness(probe_options());
    harness.send();
    CHECK(harness.stat("http.test.probe.streams") == 1);
  }
}

TEST_CASE("config keeps its types and its text, however it is indented") {
  Harness harness({.plugin = PROBE, .filters = R"(
      - name: probe
        typed_config:
          "@type": type.googleapis.com/test.Probe
          label: a, [b] "c" {d}
          number: -7
      )"});

  const Message response = harness.send();
  CHECK(response.header("x-label") == R"(a, [b] "c" {d})");
  CHECK(response.header("x-number") == "-7");
}

TEST_CASE("config may be a TypedStruct") {
  Harness harness({.plugin = PROBE, .filters = R"(
      - name: any name
        typed_config:
          "@type": type.googleapis.com/xds.type.v3.TypedStruct
          type_url: type.googleapis.com/test.Probe
          value: {label: wrapped}
      )"});

  CHECK(harness.send().header("x-label") == "wrapped");
}

TEST_CASE("mistakes are named") {
  CHECK_THROWS_WITH(Harness({.plugin = "missing.so"}), "there is no file missing.so");
  CHECK_THROWS_WITH(Harness({.plugin = PROBE, .filters = "name: probe"}), Contains("a YAML list"));
  CHECK_THROWS_WITH(Harness({.plugin = PROBE, .filters = "\n- a: b: c"}), Contains("filters:2:"));
  CHECK_THROWS_WITH(Harness(probe_options("lable: x")), Contains("typed_config.lable"));

  Harness harness(probe_options());
  CHECK_THROWS_WITH(harness.answer("other", {}), Contains("no cluster named \"other\""));
  CHECK_THROWS_WITH(harness.stat("other"), Contains("no stat named \"other\""));
  CHECK_THROWS_WITH(Harness{probe_options()}, Contains("has not been stopped"));
}

TEST_CASE("threads take turns") {
  auto streams_counted = [] {
    Harness harness(probe_options());
    harness.send();
    return harness.stat("http.test.probe.streams");
  };
  auto other = std::async(std::launch::async, streams_counted);

  CHECK(streams_counted() == 1);
  CHECK(other.get() == 1);
}
