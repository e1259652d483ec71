#pragma once

#include <cstdint>

namespace mortise::io {

/// Fast random bits from this thread's generator. They are not fit for secrets.
uint64_t random_bits();

}  // namespace mortise::io
