#include "config/yaml.hpp"

#include <doctest/doctest.h>

#include "config/value.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

std::string error_in(std::string_view text) {
  try {
    parse_yaml(text, "f.yaml");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("a mapping's own keys win over merged ones") {
  const Yaml::Ptr root = parse_yaml("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}", "f.yaml");
  const Yaml& merged = *root->find("b")->value;
  CHECK(merged.find("x")->value->text == "1");
  CHECK(merged.find("y")->value->text == "3");
}

TEST_CASE("mistakes in the syntax name their line") {
  CHECK(error_in("a: 1\na: 2") == "f.yaml:2: \"a\" is already set on line 1");
  CHECK(error_in("a:\n\tb: 1").ends_with("YAML is indented with spaces, not tabs"));
  CHECK(error_in("a: 1\n---\nb: 2") == "f.yaml:3: a second YAML document begins here");
}

TEST_CASE("text that expands without bound is refused") {
  CHECK(error_in(std::string(10'000, '[')).ends_with("nested more than 100 levels deep"));

  std::string doubling = "k0: &k0 [x]\n";
  for (int i = 1; i < 40; ++i)
    doubling += io::concat('k', i, ": &k", i, " [*k", i - 1, ", *k", i - 1, "]\n");
  CHECK(error_in(doubling).ends_with("more than 5000000 values"));
}

}  // namespace
}  // namespace mortise::config
