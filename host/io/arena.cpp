#include "io/arena.hpp"

namespace mortise::io {
namespace {

// Holds a typical stream with both of its header blocks.
constexpr size_t kBlockSize = size_t{8} * 1024;

}  // namespace

Arena* Arena::create() {
  mt_block* first = allocate_block(kBlockSize);
  return new (first->begin()) Arena(first);
}

Arena::Arena(mt_block* first) : mt_arena{first->begin(), first->end(), add_block}, blocks_(first) {
  first->next = nullptr;
  allocate(sizeof(Arena));
}

void* Arena::add_block(mt_arena* arena, size_t size) {
  Arena& self = from(arena);
  const bool has_own_block = size > kBlockSize / 2;
  mt_block* block = allocate_block(has_own_block ? size : kBlockSize);
  block->next = std::exchange(self.blocks_, block);
  if (!has_own_block) {
    self.next = block->begin() + size;
    self.end = block->end();
  }
  return block->begin();
}

std::string_view Arena::join(std::initializer_list<std::string_view> pieces) {
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  char* const text = static_cast<char*>(allocate(size));
  char* cursor = text;
  for (const std::string_view piece : pieces) cursor += piece.copy(cursor, piece.size());
  return {text, size};
}

void Arena::destroy() {
  while (Cleanup* cleanup = cleanups_) {
    cleanups_ = cleanup->next;
    cleanup->destroy(cleanup->object);
  }
  // The last block holds this object.
  for (mt_block* block = blocks_; block != nullptr;) release(std::exchange(block, block->next));
}

}  // namespace mortise::io
