// As much of Thrift's encodings as a call with no arguments needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace thrift {

enum class Transport : uint8_t { unframed, framed, header };
enum class Protocol : uint8_t { binary, lax_binary, compact };

std::string encode_call(std::string_view method, Transport transport, Protocol protocol);

/// Whether `bytes` begin a reply that is a result and not an exception; nothing if they are too few
/// to tell.
std::optional<bool> is_success(std::string_view bytes, Transport transport, Protocol protocol);

}  // namespace thrift
