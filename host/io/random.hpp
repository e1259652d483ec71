#pragma once

#include <cstdint>

namespace mortise::io {

/// Fast random bits from this thread's generator. They are not fit for secrets.
uint64_t random_bits();

/// A number from 0 up to, but not including, `bound`; or 0 if that is 0.
inline uint64_t random_below(uint64_t bound) { return bound == 0 ? 0 : random_bits() % bound; }

}  // namespace mortise::io
