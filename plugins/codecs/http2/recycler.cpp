#include "recycler.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace http2 {
namespace {

// Recycling would hide a use after free from the sanitizer.
#if defined(__SANITIZE_ADDRESS__)
constexpr bool kRecycle = false;
#elif defined(__has_feature)
constexpr bool kRecycle = !__has_feature(address_sanitizer);
#else
constexpr bool kRecycle = true;
#endif

/// Enough for some hundreds of streams, and all that a burst can leave with an idle connection.
constexpr size_t kMaxSpareBytes = 128 * 1024;

Recycler& self(void* recycler) { return *static_cast<Recycler*>(recycler); }

}  // namespace

Recycler::~Recycler() {
  for (Block* block : spares_) {
    while (block != nullptr) ::operator delete(std::exchange(block, block->next_spare));
  }
}

nghttp2_mem Recycler::functions() {
  if constexpr (!kRecycle) {
    return {.malloc = [](size_t size, void*) { return std::malloc(size); },
            .free = [](void* memory, void*) { std::free(memory); },
            .calloc = [](size_t count, size_t size, void*) { return std::calloc(count, size); },
            .realloc = [](void* memory, size_t size, void*) { return std::realloc(memory, size); }};
  }
  return {.mem_user_data = this,
          .malloc = [](size_t size, void* user) noexcept { return self(user).allocate(size); },
          .free = [](void* memory, void* user) noexcept { self(user).release(memory); },
          .calloc =
              [](size_t count, size_t size, void* user) noexcept {
                return std::memset(self(user).allocate(count * size), 0, count * size);
              },
          .realloc = [](void* memory, size_t size,
                        void* user) noexcept { return self(user).reallocate(memory, size); }};
}

void* Recycler::allocate(size_t size) {
  const size_t steps = (size + kSizeStep - 1) / kSizeStep;
  if (steps < spares_.size() && spares_[steps] != nullptr) {
    Block* block = spares_[steps];
    spares_[steps] = block->next_spare;
    spare_bytes_ -= block->capacity;
    return block + 1;
  }
  const size_t capacity = steps * kSizeStep;
  auto* block = new (::operator new(sizeof(Block) + capacity)) Block{capacity, nullptr};
  return block + 1;
}

void* Recycler::reallocate(void* memory, size_t size) {
  if (memory == nullptr) return allocate(size);
  const size_t capacity = (static_cast<Block*>(memory) - 1)->capacity;
  if (size <= capacity) return memory;
  void* larger = std::memcpy(allocate(size), memory, capacity);
  release(memory);
  return larger;
}

void Recycler::release(void* memory) {
  if (memory == nullptr) return;
  Block* block = static_cast<Block*>(memory) - 1;
  if (block->capacity > kLargestKept || spare_bytes_ >= kMaxSpareBytes) {
    ::operator delete(block);
    return;
  }
  block->next_spare = std::exchange(spares_[block->capacity / kSizeStep], block);
  spare_bytes_ += block->capacity;
}

}  // namespace http2
