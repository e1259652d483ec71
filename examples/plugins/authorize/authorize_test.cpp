#include <doctest/doctest.h>

#include <mortise/harness.hpp>

using mortise::Harness;
using mortise::Message;

namespace {

Harness start(const std::string& settings = "cluster: authority, timeout: 5s") {
  const std::string filter =
      "- name: authorize\n"
      "  typed_config: {'@type': type.googleapis.com/examples.Authorize, ";
  return Harness({.plugin = PLUGIN, .filters = filter + settings + "}", .clusters = {"authority"}});
}

}  // namespace

TEST_CASE("an allowed request goes on, with its body and the user's name") {
  Harness harness = start();
  harness.answer("authority", {.headers = {{"x-user", "ali"}}});

  const Message response = harness.send(
      {.headers = {{"authorization", "sesame"}, {"x-user", "root"}}, .body = {"one ", "two"}});

  CHECK(response.status() == 200);
  CHECK(harness.seen("authority").at(0).header("authorization") == "sesame");
  CHECK(harness.seen("backend").at(0).header("x-user") == "ali");
  CHECK(harness.seen("backend").at(0).text() == "one two");
}

TEST_CASE("a denied request never reaches the backend") {
  Harness harness = start();
  harness.answer("authority", {.headers = {{":status", "401"}}});

  CHECK(harness.send().status() == 403);
  CHECK(harness.seen("backend").empty());
  CHECK(harness.stat("http.test.authorize.denied") == 1);
}

TEST_CASE("without an answer, nothing passes") {
  Harness harness = start("cluster: authority, timeout: 0.05s");
  SUBCASE("reset") { harness.fail("authority", MT_FAULT_RESET); }
  SUBCASE("timeout") { harness.fail("authority", MT_FAULT_STALL); }

  CHECK(harness.send().status() == 503);
  CHECK(harness.seen("backend").empty());
}

TEST_CASE("nor does it when the cluster does not exist") {
  CHECK(start("cluster: missing").send().status() == 503);
}
