#pragma once

#include <string_view>

namespace http1 {

/// The words that follow a status, as Envoy spells them.
std::string_view reason_phrase(unsigned status);

}  // namespace http1
