#include "io/buffer.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>

namespace mortise::io {
namespace {

std::string text_of(const Buffer& buffer) {
  std::string text(buffer.size, '\0');
  CHECK(buffer.copy_out(text) == buffer.size);
  return text;
}

/// A buffer, and the string that it should equal.
struct Modelled {
  Buffer buffer;
  std::string model;
};

void change_at_random(Modelled& one, Modelled& other, std::mt19937& random) {
  const size_t size = random() % (size_t{1} << (random() % 18));
  switch (random() % 5) {
    case 0: {
      std::string bytes(size, '\0');
      std::ranges::generate(
          bytes, [next = random()]() mutable { return static_cast<char>(++next % 251); });
      one.buffer.append(bytes);
      one.model += bytes;
      break;
    }
    case 1:
      one.buffer.take(other.buffer, size);
      one.model += other.model.substr(0, size);
      other.model.erase(0, size);
      break;
    case 2:
      if (other.model.size() > 100'000) break;
      one.buffer.share(other.buffer);
      one.model += other.model;
      break;
    case 3:
      CHECK(one.buffer.linearize(size) == one.model.substr(0, size));
      break;
    default:
      one.buffer.drain(size * 4);
      one.model.erase(0, size * 4);
  }
}

TEST_CASE("buffers behave as strings do") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::array<Modelled, 2> pair;
    for (int step = 0; step < 200; ++step) {
      const size_t first = random() % 2;
      change_at_random(pair[first], pair[1 - first], random);
      for (const Modelled& each : pair) REQUIRE(text_of(each.buffer) == each.model);
    }
  }
  free_spare_blocks();
}

TEST_CASE("a small slice does not pin a large block") {
  mt_block* block = allocate_block(kBulkBlock);
  std::ranges::fill(*block, 'x');
  Buffer buffer;
  buffer.share({block->begin(), 100, block});
  CHECK(block->references == 1);
  buffer.share({block->begin(), kBulkBlock / 2, block});
  CHECK(block->references == 2);
  release(block);
}

}  // namespace
}  // namespace mortise::io
