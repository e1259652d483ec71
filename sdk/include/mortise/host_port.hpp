// Addresses of the form "host:port", as mt_endpoint spells them.
#pragma once

#include <arpa/inet.h>

#include <string>

#include "text.hpp"

namespace mortise {

struct HostPort {
  /// Reads "name", "192.0.2.1" or "[2001:db8::1]", with or without ":port". Port 0 is no port.
  static std::optional<HostPort> parse(std::string_view text) {
    const bool bracketed = text.starts_with('[');
    const size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
    if (end == std::string_view::npos) return std::nullopt;
    HostPort result{bracketed ? text.substr(1, end - 1) : text.substr(0, end)};
    if (result.host.empty() || (bracketed && !(result.is_v6() && result.is_ip())))
      return std::nullopt;
    text.remove_prefix(bracketed ? end + 1 : end);
    if (text.empty()) return result;
    const std::optional<uint16_t> port = parse_number<uint16_t>(text.substr(1));
    if (text.front() != ':' || !port) return std::nullopt;
    result.port = *port;
    return result;
  }

  bool is_v6() const { return host.find(':') != std::string_view::npos; }

  bool is_ip() const {
    std::array<char, INET6_ADDRSTRLEN> terminated{};
    if (host.size() >= terminated.size()) return false;
    host.copy(terminated.data(), host.size());
    in6_addr ignored{};
    return inet_pton(is_v6() ? AF_INET6 : AF_INET, terminated.data(), &ignored) == 1;
  }

  /// Room for the longest DNS name and a port.
  using Room = std::array<char, 264>;

  /// The text, without allocation; or nothing if it is too long.
  std::string_view write(Room& room) const {
    if (host.size() > room.size() - sizeof("[]:65535") + 1) return {};
    char* next = room.data();
    if (is_v6()) *next++ = '[';
    next += host.copy(next, host.size());
    if (is_v6()) *next++ = ']';
    *next++ = ':';
    return {room.data(), std::to_chars(next, room.data() + room.size(), port).ptr};
  }

  std::string text() const {
    Room room;
    return std::string(write(room));
  }

  std::string_view host;  ///< Without brackets.
  uint16_t port = 0;
};

}  // namespace mortise
