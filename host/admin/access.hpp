#pragma once

#include <string>

namespace Poco::Net {
class HTTPRequest;
}
namespace mortise::net {
class Address;
}

namespace mortise::admin {

/// Who may use the pages that change things: whoever is on this machine and speaks for no one else,
/// and whoever has the token.
class Access {
 public:
  /// `token_file` may be empty. Throws std::runtime_error if it cannot be read or holds nothing.
  explicit Access(const std::string& token_file);

  /// Why the request is refused, or nothing.
  std::string refusal(const Poco::Net::HTTPRequest& request, const net::Address& peer) const;

 private:
  bool has_token(const Poco::Net::HTTPRequest& request) const;

  std::string token_;
};

/// The token in a file, without the byte-order mark and white space that editors add.
std::string read_token(const std::string& file);

}  // namespace mortise::admin
