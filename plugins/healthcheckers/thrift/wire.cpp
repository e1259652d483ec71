#include "wire.hpp"

#include <algorithm>

namespace thrift {
namespace {

constexpr uint32_t kCall = 1;
constexpr uint32_t kReply = 2;
constexpr uint32_t kStop = 0;  ///< The type of the field that ends a struct.
constexpr uint32_t kBinaryVersion = 0x80010000;
constexpr uint32_t kCompactId = 0x82;
constexpr uint32_t kCompactVersion = 1;
constexpr uint32_t kCompactTypeShift = 5;
constexpr uint32_t kHeaderMagic = 0x0fff;

std::string big_endian(uint64_t number, size_t width) {
  std::string bytes;
  while (width-- != 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

/// The sequence number is always 0, since a connection carries one call.
std::string message_head(const std::string& method, Protocol protocol) {
  if (protocol == Protocol::compact) {
    return big_endian(kCompactId, 1) + big_endian(kCall << kCompactTypeShift | kCompactVersion, 1) +
           varint(0) + varint(method.size()) + method;
  }
  const std::string name = big_endian(method.size(), 4) + method;
  const std::string start = protocol == Protocol::binary
                                ? big_endian(kBinaryVersion | kCall, 4) + name
                                : name + big_endian(kCall, 1);
  return start + big_endian(0, 4);
}

/// The magic number, no flags, the sequence number, and one word: the protocol, and no transforms.
std::string transport_header(Protocol protocol) {
  return big_endian(kHeaderMagic, 2) + big_endian(0, 2) + big_endian(0, 4) + big_endian(1, 2) +
         big_endian(protocol == Protocol::compact ? 2 : 0, 1) + big_endian(0, 3);
}

/// Past the end it gives zeros, and remembers.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool ran_out() const { return ran_out_; }

  std::string_view take(size_t size) {
    ran_out_ = ran_out_ || size > rest_.size();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  uint64_t number(size_t width) {
    uint64_t value = 0;
    for (const char byte : take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = number(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

 private:
  std::string_view rest_;
  bool ran_out_ = false;
};

bool skip_transport(Reader& reader, Transport transport) {
  if (transport != Transport::unframed) reader.take(4);
  if (transport != Transport::header) return true;
  if (reader.number(2) != kHeaderMagic) return false;
  reader.take(6);
  reader.take(4 * reader.number(2));
  return true;
}

// A reply is a struct. It is empty for void, has field 0 for a value, and any other for an
// exception.
bool read_binary(Reader& reader) {
  const uint64_t first = reader.number(4);
  const bool is_strict = (first & 0xffff0000) == kBinaryVersion;
  reader.take(is_strict ? reader.number(4) : first);
  if ((is_strict ? first & 0xff : reader.number(1)) != kReply) return false;
  reader.take(4);
  return reader.number(1) == kStop || reader.number(2) == 0;
}

bool read_compact(Reader& reader) {
  if (reader.number(1) != kCompactId || reader.number(1) >> kCompactTypeShift != kReply) {
    return false;
  }
  reader.varint();
  reader.take(reader.varint());
  // The upper half of a field's first byte is its number, or 0 if the number follows.
  const uint64_t field = reader.number(1);
  return field == kStop || (field >> 4 == 0 && reader.varint() == 0);
}

}  // namespace

std::string encode_call(std::string_view method, Transport transport, Protocol protocol) {
  std::string message = message_head(std::string(method), protocol) + big_endian(kStop, 1);
  if (transport == Transport::header) message.insert(0, transport_header(protocol));
  if (transport != Transport::unframed) message.insert(0, big_endian(message.size(), 4));
  return message;
}

std::optional<bool> is_success(std::string_view bytes, Transport transport, Protocol protocol) {
  Reader reader(bytes);
  const bool succeeded =
      skip_transport(reader, transport) &&
      (protocol == Protocol::compact ? read_compact(reader) : read_binary(reader));
  return reader.ran_out() ? std::nullopt : std::optional(succeeded);
}

}  // namespace thrift
