#include "http/path.hpp"

#include <doctest/doctest.h>

#include <random>

namespace mortise::http {
namespace {

std::string normalized(std::string_view target) {
  const io::ArenaPtr arena(io::Arena::create());
  return std::string(normalize_path(target, *arena).value_or("refused"));
}

TEST_CASE("paths are normalized as RFC 3986 says") {
  CHECK(normalized("/a/b/c/./../../g") == "/a/g");
  CHECK(normalized("/public/%2e%2E/admin") == "/admin");
  CHECK(normalized("/public\\..\\admin") == "/admin");
  CHECK(normalized("/../..") == "/");
  CHECK(normalized("/a/.") == "/a/");
  CHECK(normalized("/a%2Fb/.hidden/%7euser") == "/a%2Fb/.hidden/~user");
  CHECK(normalized("/a/../b?c=/../%41") == "/b?c=/../%41");
  CHECK(normalized("/a%00") == "refused");
}

TEST_CASE("a backend that normalizes again finds the same path") {
  constexpr std::array kPieces{"/",   ".", "..", "%2e", "%", "%32",
                               "%65", "2", "e",  "\\",  "a", "%2f"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20'000; ++round) {
    std::string target = "/";
    for (size_t count = random() % 10; count != 0; --count)
      target += kPieces[random() % kPieces.size()];
    CAPTURE(target);
    const std::string once = normalized(target);
    if (once != "refused") REQUIRE(normalized(once) == once);
  }
}

}  // namespace
}  // namespace mortise::http
