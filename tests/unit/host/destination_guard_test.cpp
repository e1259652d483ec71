#include "upstream/destination_guard.hpp"

#include <doctest/doctest.h>

namespace mortise::upstream {
namespace {

bool allows(const DestinationGuard& guard, std::string_view text) {
  const std::optional<net::Address> address = net::Address::parse(text);
  REQUIRE(address);
  return guard.refusal(address.value_or(net::Address())).empty();
}

TEST_CASE("link-local destinations are refused in every spelling") {
  const DestinationGuard guard({});
  CHECK_FALSE(allows(guard, "169.254.7.7:80"));
  CHECK_FALSE(allows(guard, "[::ffff:169.254.7.7]:80"));
  CHECK_FALSE(allows(guard, "[fe80::7]:80"));
  CHECK(allows(guard, "192.0.2.1:80"));
  CHECK(allows(guard, "[2001:db8::1]:80"));
}

TEST_CASE("an allowed range opens itself and no more") {
  const DestinationGuard guard({net::Cidr(net::Ip::parse("169.254.7.0").value_or(net::Ip()), 24)});
  CHECK(allows(guard, "169.254.7.7:80"));
  CHECK_FALSE(allows(guard, "169.254.8.7:80"));
  CHECK_FALSE(allows(guard, "127.0.0.1:80"));
  CHECK_FALSE(allows(guard, "/a/socket"));
}

}  // namespace
}  // namespace mortise::upstream
