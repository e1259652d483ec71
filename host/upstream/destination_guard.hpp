#pragma once

#include "net/address.hpp"

namespace mortise::upstream {

/// Decides where clients may send the proxy when they choose the destination themselves.
class DestinationGuard {
 public:
  /// `allowed` opens ranges that are otherwise closed.
  explicit DestinationGuard(std::vector<net::Cidr> allowed) : allowed_(std::move(allowed)) {}

  /// Why the address is refused, or nothing.
  std::string_view refusal(const net::Address& address) const;

 private:
  std::vector<net::Cidr> allowed_;
};

}  // namespace mortise::upstream
