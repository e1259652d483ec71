#include <doctest/doctest.h>

#include <mortise/harness.hpp>

using mortise::Harness;
using mortise::Message;

namespace {

constexpr const char* kFilters = R"(
- name: rewrite_body
  typed_config: {"@type": type.googleapis.com/examples.RewriteBody, from: cat, to: wildcat}
)";

}  // namespace

TEST_CASE("it replaces text that spans pieces, and the length is corrected") {
  Harness harness({.plugin = PLUGIN, .filters = kFilters});
  harness.answer("backend", {.headers = {{"content-length", "12"}, {"etag", "\"1\""}},
                             .body = {"a c", "at, a ca", "t"}});

  const Message response = harness.send({.headers = {{"accept-encoding", "gzip"}}});

  CHECK(response.text() == "a wildcat, a wildcat");
  CHECK(response.header("content-length") == "20");
  CHECK_FALSE(response.header("etag"));
  CHECK_FALSE(harness.seen("backend").at(0).header("accept-encoding"));
  CHECK(harness.stat("http.test.rewrite_body.replacements") == 2);
}

TEST_CASE("trailers follow the rewritten body") {
  Harness harness({.plugin = PLUGIN, .filters = kFilters});
  harness.answer(
      "backend",
      {.headers = {{"content-length", "3"}}, .body = {"cat"}, .trailers = {{"x-done", "yes"}}});

  const Message response = harness.send();

  CHECK(response.text() == "wildcat");
  CHECK(response.trailer("x-done") == "yes");
}

TEST_CASE("a compressed body is left alone") {
  Harness harness({.plugin = PLUGIN, .filters = kFilters});
  harness.answer("backend", {.headers = {{"content-encoding", "gzip"}}, .body = {"cat"}});

  CHECK(harness.send().text() == "cat");
}

TEST_CASE("a config with nothing to look for is refused") {
  const Harness::Options options{.plugin = PLUGIN, .filters = "- name: rewrite_body"};

  CHECK_THROWS_WITH(Harness{options}, doctest::Contains("`from` must not be empty"));
}
