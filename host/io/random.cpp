#include "io/random.hpp"

#include <memory>
#include <random>

namespace mortise::io {
namespace {

std::mt19937_64 seeded_generator() {
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy(), entropy(), entropy()};
  return std::mt19937_64(seed);
}

}  // namespace

uint64_t random_bits() {
  // On the heap: dlopen finds room for only about 1.5 KB of the test harness's thread-locals.
  thread_local const auto generator = std::make_unique<std::mt19937_64>(seeded_generator());
  return (*generator)();
}

}  // namespace mortise::io
