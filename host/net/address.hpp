#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "config/node.hpp"

namespace mortise::net {

/// An IP address. IPv4 is kept in its IPv6-mapped form, so the two spellings are equal.
class Ip {
 public:
  Ip() = default;
  explicit Ip(const in_addr& address);
  explicit Ip(const in6_addr& address);
  static std::optional<Ip> parse(std::string_view text);

  bool is_v4() const;
  bool is_loopback() const;
  bool is_any() const;
  std::string text() const;
  const std::array<uint8_t, 16>& bytes() const { return bytes_; }

 private:
  std::array<uint8_t, 16> bytes_{};
};

/// A range of IP addresses.
class Cidr {
 public:
  /// `length` counts bits in the address's own family.
  Cidr(Ip network, unsigned length);
  /// From an envoy.config.core.v3.CidrRange.
  explicit Cidr(const config::Node& range);

  bool contains(const Ip& ip) const;
  unsigned length() const { return length_; }

 private:
  Ip network_;
  unsigned length_;
};

/// An address in the form that system calls take.
struct RawAddress {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

/// An IP address and port, or a Unix socket.
class Address {
 public:
  /// An unnamed Unix socket.
  Address() = default;
  Address(Ip ip, uint16_t port);
  explicit Address(const RawAddress& raw);

  /// From an envoy.config.core.v3.Address. It resolves no name.
  explicit Address(const config::Node& address);

  /// Reads what `text` gives.
  static std::optional<Address> parse(std::string_view text);

  /// The address that a socket is bound to.
  static Address of_socket(int descriptor);

  /// None for a Unix socket.
  const std::optional<Ip>& ip() const { return ip_; }
  uint16_t port() const { return port_; }

  /// "192.0.2.1:80", "[2001:db8::1]:80", "/a/socket" or "@abstract".
  const std::string& text() const { return text_; }

  /// The IP address alone, or nothing for a Unix socket.
  std::string_view ip_text() const;

  RawAddress raw() const;

 private:
  std::optional<Ip> ip_;
  uint16_t port_ = 0;
  std::string text_;
};

}  // namespace mortise::net
