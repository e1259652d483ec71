#include "net/address.hpp"

#include <doctest/doctest.h>

#include "net/local_networks.hpp"

namespace mortise::net {
namespace {

Ip ip(std::string_view text) {
  const std::optional<Ip> parsed = Ip::parse(text);
  REQUIRE(parsed);
  return parsed.value_or(Ip());
}

TEST_CASE("addresses survive text and system calls") {
  for (const char* text : {"192.0.2.1:80", "[2001:db8::1]:443", "/run/a.sock", "@abstract"}) {
    const Address address = Address::parse(text).value_or(Address());
    CHECK(address.text() == text);
    CHECK(Address(address.raw()).text() == text);
  }
  for (const char* text : {"", "192.0.2.1", "192.0.2.1:65536", "example.com:80"}) {
    CHECK_FALSE(Address::parse(text));
  }
}

TEST_CASE("a range holds the addresses that share its bits") {
  const Cidr range(ip("172.16.0.0"), 12);
  CHECK(range.contains(ip("172.31.255.255")));
  CHECK(range.contains(ip("::ffff:172.16.0.1")));
  CHECK_FALSE(range.contains(ip("172.32.0.0")));
  CHECK_FALSE(Cidr(ip("0.0.0.0"), 0).contains(ip("::1")));
}

TEST_CASE("private addresses") {
  for (const char* text :
       {"127.0.0.1", "::1", "10.1.2.3", "192.168.0.1", "100.127.0.1", "fd00::1"}) {
    CHECK(is_private(ip(text)));
  }
  for (const char* text : {"192.0.2.1", "100.128.0.1", "2001:db8::1"})
    CHECK_FALSE(is_private(ip(text)));
}

}  // namespace
}  // namespace mortise::net
