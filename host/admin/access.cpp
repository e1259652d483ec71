#include "admin/access.hpp"

#include <Poco/Net/HTTPRequest.h>
#include <Poco/String.h>
#include <openssl/crypto.h>

#include "io/file.hpp"
#include "io/text.hpp"
#include "net/address.hpp"

namespace mortise::admin {
namespace {

/// A page that was loaded from a name could be anyone's, since whoever owns the name can point it
/// at this machine. So only addresses and localhost count as our own.
bool is_own_origin(const std::string& origin, const std::string& host) {
  const bool is_literal = net::Address::parse(host) || host.starts_with("localhost:");
  return is_literal && origin == "http://" + host;
}

}  // namespace

std::string read_token(const std::string& file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  try {
    std::string text = io::read_file(file, 4096);
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    if (Poco::trimInPlace(text).empty()) throw std::runtime_error(file + " holds no token");
    return text;
  } catch (const std::system_error& error) {
    throw std::runtime_error(io::concat("cannot read ", file, ": ", error.code().message()));
  }
}

Access::Access(const std::string& token_file)
    : token_(token_file.empty() ? "" : read_token(token_file)) {}

bool Access::has_token(const Poco::Net::HTTPRequest& request) const {
  if (token_.empty() || !request.hasCredentials()) return false;
  std::string scheme;
  std::string given;
  request.getCredentials(scheme, given);
  return Poco::icompare(scheme, "Bearer") == 0 && given.size() == token_.size() &&
         CRYPTO_memcmp(given.data(), token_.data(), given.size()) == 0;
}

std::string Access::refusal(const Poco::Net::HTTPRequest& request, const net::Address& peer) const {
  if (has_token(request)) return "";
  std::string_view source;
  if (peer.ip() && !peer.ip()->is_loopback()) {
    source = "another machine";
  } else if (request.has("x-forwarded-for") || request.has("x-forwarded-proto") ||
             request.has("forwarded")) {
    source = "behind a proxy";
  } else if (request.has("origin") && !is_own_origin(request["origin"], request.get("host", ""))) {
    source = "another web origin";
  } else {
    return "";
  }
  return io::concat("A change from ", source,
                    " needs the header \"Authorization: Bearer TOKEN\", with the token in the file "
                    "that --admin-token-file names.\n");
}

}  // namespace mortise::admin
