#include "net/address.hpp"

#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <mortise/text.hpp>

#include "io/text.hpp"

namespace mortise::net {
namespace {

constexpr size_t kV4Offset = 12;
constexpr std::array<uint8_t, kV4Offset> kV4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;

Ip read_ip(const config::Node& node) {
  const std::optional<Ip> ip = Ip::parse(node.string());
  if (!ip)
    node.fail(io::quote(node.string()) + " is not an IP address, and names are not resolved here");
  return *ip;
}

}  // namespace

Ip::Ip(const in_addr& address) {
  std::ranges::copy(kV4Prefix, bytes_.begin());
  std::memcpy(&bytes_[kV4Offset], &address, sizeof(address));
}

Ip::Ip(const in6_addr& address) { std::memcpy(bytes_.data(), &address, sizeof(address)); }

std::optional<Ip> Ip::parse(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size()) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  if (in_addr v4{}; inet_pton(AF_INET, terminated.data(), &v4) == 1) return Ip(v4);
  if (in6_addr v6{}; inet_pton(AF_INET6, terminated.data(), &v6) == 1) return Ip(v6);
  return std::nullopt;
}

bool Ip::is_v4() const { return std::equal(kV4Prefix.begin(), kV4Prefix.end(), bytes_.begin()); }

bool Ip::is_loopback() const {
  return is_v4() ? bytes_[kV4Offset] == 127 : bytes_ == Ip(in6addr_loopback).bytes_;
}

bool Ip::is_any() const { return bytes_ == Ip().bytes_ || bytes_ == Ip(in_addr{}).bytes_; }

std::string Ip::text() const {
  std::array<char, INET6_ADDRSTRLEN> text;
  return is_v4() ? inet_ntop(AF_INET, &bytes_[kV4Offset], text.data(), text.size())
                 : inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
}

Cidr::Cidr(Ip network, unsigned length)
    : network_(network), length_(std::min(length, network.is_v4() ? 32U : 128U)) {}

Cidr::Cidr(const config::Node& range)
    : Cidr(read_ip(range["address_prefix"]), range["prefix_len"].integer()) {}

bool Cidr::contains(const Ip& ip) const {
  if (ip.is_v4() != network_.is_v4()) return false;
  const unsigned bits = length_ + (ip.is_v4() ? kV4Offset * 8 : 0);
  if (std::memcmp(ip.bytes().data(), network_.bytes().data(), bits / 8) != 0) return false;
  return bits % 8 == 0 ||
         (ip.bytes()[bits / 8] ^ network_.bytes()[bits / 8]) >> (8 - bits % 8) == 0;
}

Address::Address(Ip ip, uint16_t port)
    : ip_(ip),
      port_(port),
      text_(ip.is_v4() ? io::concat(ip.text(), ':', port)
                       : io::concat('[', ip.text(), "]:", port)) {}

Address::Address(const RawAddress& raw) {
  if (raw.storage.ss_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(raw.storage);
    *this = Address(Ip(v4.sin_addr), ntohs(v4.sin_port));
  } else if (raw.storage.ss_family == AF_INET6) {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(raw.storage);
    *this = Address(Ip(v6.sin6_addr), ntohs(v6.sin6_port));
  } else if (raw.storage.ss_family == AF_UNIX && raw.size > offsetof(sockaddr_un, sun_path)) {
    const char* path = reinterpret_cast<const sockaddr_un&>(raw.storage).sun_path;
    text_ = path[0] != '\0' ? std::string(path) : '@' + std::string(path + 1);
  }
}

Address::Address(const config::Node& address) {
  if (const config::Node path = address["pipe"]["path"]) {
    text_ = path.string();
    if (text_.size() > kLongestPath) {
      path.fail(io::concat("a socket's path can have at most ", kLongestPath, " bytes"));
    }
    if (!text_.starts_with('/') && !text_.starts_with('@') && !text_.starts_with('.')) {
      text_.insert(0, "./");
    }
    return;
  }
  const config::Node socket = address["socket_address"];
  if (!socket) address.fail("needs a socket_address or a pipe");
  *this = Address(read_ip(socket["address"]), socket["port_value"].integer());
}

std::optional<Address> Address::parse(std::string_view text) {
  if (text.find_first_of("/@.") == 0) {
    Address pipe;
    pipe.text_ = text;
    return text.size() <= kLongestPath ? std::optional(pipe) : std::nullopt;
  }
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto ip = Ip::parse(host);
  const auto port = parse_number<uint16_t>(text.substr(colon + 1));
  return ip && port ? std::optional(Address(*ip, *port)) : std::nullopt;
}

Address Address::of_socket(int descriptor) {
  RawAddress raw;
  getsockname(descriptor, raw.get(), &raw.size);
  return Address(raw);
}

std::string_view Address::ip_text() const {
  if (!ip_) return {};
  const std::string_view host = std::string_view(text_).substr(0, text_.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

RawAddress Address::raw() const {
  RawAddress raw;
  if (!ip_) {
    auto& pipe = reinterpret_cast<sockaddr_un&>(raw.storage);
    pipe.sun_family = AF_UNIX;
    text_.copy(pipe.sun_path, kLongestPath);
    if (text_.starts_with('@')) pipe.sun_path[0] = '\0';
    raw.size = offsetof(sockaddr_un, sun_path) + std::min(text_.size(), kLongestPath);
  } else if (ip_->is_v4()) {
    auto& v4 = reinterpret_cast<sockaddr_in&>(raw.storage);
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port_);
    std::memcpy(&v4.sin_addr, &ip_->bytes()[kV4Offset], sizeof(v4.sin_addr));
    raw.size = sizeof(v4);
  } else {
    auto& v6 = reinterpret_cast<sockaddr_in6&>(raw.storage);
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port_);
    std::memcpy(&v6.sin6_addr, ip_->bytes().data(), sizeof(v6.sin6_addr));
    raw.size = sizeof(v6);
  }
  return raw;
}

}  // namespace mortise::net
