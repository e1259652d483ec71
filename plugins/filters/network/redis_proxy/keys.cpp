#include "keys.hpp"

#include <array>

#include <mortise/redis_slots.hpp>

namespace redis_proxy {
namespace {

// CRC-16/XMODEM.
constexpr std::array<uint16_t, 256> kCrcTable = [] {
  std::array<uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<uint16_t>(crc);
  }
  return table;
}();

}  // namespace

std::string_view hash_tag(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  if (close == std::string_view::npos || close == open + 1) return key;
  return key.substr(open + 1, close - open - 1);
}

uint16_t slot_of(std::string_view key) {
  uint16_t crc = 0;
  for (const char c : hash_tag(key))
    crc = (crc << 8) ^ kCrcTable[(crc >> 8) ^ static_cast<uint8_t>(c)];
  return crc % mortise::redis::kSlotCount;
}

// Envoy defines its MurmurHash2 as the one in libstdc++.
uint64_t balancer_hash(std::string_view text) { return std::hash<std::string_view>()(text); }

}  // namespace redis_proxy
