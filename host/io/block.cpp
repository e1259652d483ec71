#include "io/block.hpp"

#include <array>
#include <new>

namespace mortise::io {
namespace {

constexpr std::array<size_t, 5> kCapacities{size_t{2} * 1024, size_t{8} * 1024, kRecordBlock,
                                            kLargeBlock, kBulkBlock};

#if defined(__SANITIZE_ADDRESS__)
constexpr size_t kSpareBytes = 0;  // Reuse would hide a use after free.
#else
constexpr size_t kSpareBytes = size_t{8} * 1024 * 1024;  // For each size.
#endif

struct Spares {
  mt_block* first = nullptr;
  size_t bytes = 0;
};

constinit thread_local std::array<Spares, kCapacities.size()> spares{};

}  // namespace

mt_block* allocate_block(size_t capacity) {
  uint32_t size_class = 0;
  while (size_class < kCapacities.size() && kCapacities[size_class] < capacity) ++size_class;
  if (size_class < kCapacities.size()) {
    capacity = kCapacities[size_class];
    Spares& list = spares[size_class];
    if (mt_block* block = list.first) {
      list.first = block->next;
      list.bytes -= capacity;
      block->references = 1;
      return block;
    }
  }
  return new (::operator new(sizeof(mt_block) + capacity)) mt_block{1, size_class, capacity};
}

void recycle_block(mt_block* block) {
  if (block->size_class < kCapacities.size()) {
    Spares& list = spares[block->size_class];
    if (list.bytes + block->capacity <= kSpareBytes) {
      block->next = list.first;
      list.first = block;
      list.bytes += block->capacity;
      return;
    }
  }
  ::operator delete(block);
}

void free_spare_blocks() {
  for (Spares& list : spares) {
    while (mt_block* block = list.first) {
      list.first = block->next;
      ::operator delete(block);
    }
    list.bytes = 0;
  }
}

}  // namespace mortise::io
