// Runs the built plugin, whose path is the argument, in the real filter chain.
#include <iostream>

#include <mortise/harness.hpp>

namespace {

constexpr const char* kFilters = R"(
- name: "@NAME@"
  typed_config:
    "@type": type.googleapis.com/plugins.@IDENTIFIER@.Config
    audience: tester
)";

void expect(const std::string& actual, const std::string& expected) {
  if (actual != expected) throw std::runtime_error("expected " + expected + ", got " + actual);
}

void test_greets(const char* plugin) {
  mortise::Harness harness({.plugin = plugin, .filters = kFilters});
  harness.answer("backend", {.body = {"from the backend"}});

  const mortise::Message response = harness.send({.headers = {{":path", "/page"}}});

  expect(response.header("x-greeting").value_or("nothing"), "hello, tester");
  expect(response.text(), "from the backend");
  expect(harness.seen("backend").at(0).header(":path").value_or("nothing"), "/page");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  try {
    test_greets(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
