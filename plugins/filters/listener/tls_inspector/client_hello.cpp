#include "client_hello.hpp"

#include <algorithm>

namespace tls_inspector {
namespace {

constexpr std::string_view kRecordStart = "\x16\x03";  // A handshake record, of major version 3.
constexpr size_t kRecordHeaderSize = 5;
constexpr size_t kLargestRecord = 16384;
constexpr char kClientHelloType = 1;
constexpr size_t kMessageHeaderSize = 4;
constexpr size_t kVersionAndRandomSize = 34;
constexpr size_t kServerNameExtension = 0;
constexpr size_t kAlpnExtension = 16;
constexpr size_t kHostNameType = 0;
constexpr size_t kLongestHostName = 255;

size_t big_endian(std::string_view bytes) {
  size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

/// Reads TLS's wire format. A read past the end gives nothing, and spoils the reader.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool has_more() const { return !rest_.empty(); }
  bool ended_cleanly() const { return rest_.empty() && !overrun_; }

  std::string_view bytes(size_t size) {
    if (size > rest_.size()) {
      overrun_ = true;
      return rest_ = {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  size_t number(size_t width) { return big_endian(bytes(width)); }

  /// Bytes that follow their length, which is `width` bytes wide.
  std::string_view vector(size_t width) { return bytes(number(width)); }

 private:
  std::string_view rest_;
  bool overrun_ = false;
};

/// RFC 6066, section 3. In practice the list holds one host name and nothing else.
bool read_server_name(Reader extension, ClientHello& hello) {
  Reader list(extension.vector(2));
  if (list.number(1) != kHostNameType || !hello.server_name.empty()) return false;
  const std::string_view name = list.vector(2);
  hello.server_name = name;
  return extension.ended_cleanly() && list.ended_cleanly() && !name.empty() &&
         name.size() <= kLongestHostName && name.find('\0') == std::string_view::npos;
}

/// RFC 7301, section 3.1.
bool read_protocols(Reader extension, ClientHello& hello) {
  if (!hello.application_protocols.empty()) return false;
  Reader list(extension.vector(2));
  do {
    const std::string_view protocol = list.vector(1);
    if (protocol.empty()) return false;
    hello.application_protocols.push_back(protocol);
  } while (list.has_more());
  return extension.ended_cleanly();
}

}  // namespace

Progress gather_client_hello(std::string_view bytes, std::string& body) {
  std::string message;
  while (true) {
    if (!kRecordStart.starts_with(bytes.substr(0, kRecordStart.size()))) return Progress::not_tls;
    if (bytes.size() < kRecordHeaderSize) return Progress::incomplete;
    const size_t record_size = big_endian(bytes.substr(3, 2));
    if (record_size == 0 || record_size > kLargestRecord) return Progress::not_tls;
    message += bytes.substr(kRecordHeaderSize, record_size);
    bytes.remove_prefix(std::min(bytes.size(), kRecordHeaderSize + record_size));

    if (!message.empty() && message.front() != kClientHelloType) return Progress::not_tls;
    if (message.size() < kMessageHeaderSize) continue;
    const size_t body_size = big_endian(std::string_view(message).substr(1, 3));
    if (message.size() >= kMessageHeaderSize + body_size) {
      body.assign(message, kMessageHeaderSize, body_size);
      return Progress::complete;
    }
  }
}

std::optional<ClientHello> parse_client_hello(std::string_view body) {
  Reader message(body);
  message.bytes(kVersionAndRandomSize);
  message.vector(1);  // Session id.
  message.vector(2);  // Cipher suites.
  message.vector(1);  // Compression methods.
  // Before TLS 1.3, the extensions may be left out altogether.
  Reader extensions(message.has_more() ? message.vector(2) : "");

  ClientHello hello;
  while (extensions.has_more()) {
    const size_t type = extensions.number(2);
    const Reader extension(extensions.vector(2));
    if (type == kServerNameExtension && !read_server_name(extension, hello)) return std::nullopt;
    if (type == kAlpnExtension && !read_protocols(extension, hello)) return std::nullopt;
  }
  if (!message.ended_cleanly() || !extensions.ended_cleanly()) return std::nullopt;
  return hello;
}

}  // namespace tls_inspector
