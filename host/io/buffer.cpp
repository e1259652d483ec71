#include "io/buffer.hpp"

#include <algorithm>
#include <cstring>

#include <mortise/text.hpp>

#include "io/arena.hpp"

namespace mortise::io {
namespace {

constexpr size_t kMostWaste = 8;     // A block's capacity over the size of a slice that pins it.
constexpr size_t kCheapCopy = 4096;  // Cheaper than one more piece in a vectored write.

}  // namespace

size_t Buffer::room_at_end() const {
  if (count == 0) return 0;
  const mt_slice& last = slices[count - 1];
  // What follows the slice may belong to another holder of the block.
  return last.block->references == 1 ? last.block->end() - (last.data + last.size) : 0;
}

bool Buffer::better_copied(const mt_slice& slice) const {
  return slice.size * kMostWaste < slice.block->capacity ||
         (slice.size <= kCheapCopy && count != 0);
}

char* Buffer::reserve(size_t bytes) {
  if (count == 0 || room_at_end() < bytes) {
    // Blocks grow with the buffer, so that many small appends make few slices.
    mt_block* block = allocate_block(std::max(bytes, std::min(size, kLargeBlock)));
    link({block->begin(), 0, block});
  }
  return const_cast<char*>(back().data + back().size);
}

void Buffer::commit(size_t bytes) {
  back().size += bytes;
  size += bytes;
  if (back().size != 0) return;
  release(back().block);
  if (--count == 0) release_storage();
}

void Buffer::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t room = room_at_end();
    const size_t piece = std::min(bytes.size(), room != 0 ? room : kLargeBlock);
    std::memcpy(reserve(piece), bytes.data(), piece);
    commit(piece);
    bytes.remove_prefix(piece);
  }
}

void Buffer::share(mt_slice slice) {
  if (better_copied(slice)) return append({slice.data, slice.size});
  ++slice.block->references;
  link(slice);
}

void Buffer::share(const Buffer& other) {
  for (const mt_slice& slice : other.pieces()) share(slice);
}

void Buffer::take(Buffer& from, size_t bytes) {
  if (&from == this) return;
  bytes = std::min(bytes, from.size);
  while (bytes != 0) {
    const mt_slice first = from.front();
    const size_t piece = std::min(bytes, first.size);
    if (piece == first.size && count == 0) {
      link(first);
      from.unlink_front();
    } else {
      share({first.data, piece, first.block});
      from.drain(piece);
    }
    bytes -= piece;
  }
}

size_t Buffer::copy_out(std::span<char> destination) const {
  size_t copied = 0;
  for (const mt_slice& slice : pieces()) {
    const size_t piece = std::min(slice.size, destination.size() - copied);
    if (piece == 0) break;
    std::memcpy(destination.data() + copied, slice.data, piece);
    copied += piece;
  }
  return copied;
}

void Buffer::drain(size_t bytes) {
  while (count != 0 && bytes >= front().size) {
    bytes -= front().size;
    release(front().block);
    unlink_front();
  }
  if (count == 0) return;
  front().data += bytes;
  front().size -= bytes;
  size -= bytes;
}

std::string_view Buffer::linearize(size_t bytes) {
  bytes = std::min(bytes, size);
  if (bytes == 0) return {};
  if (front().size < bytes) {
    // The spare half takes later appends, so that linearizing after each of them stays linear.
    mt_block* block = allocate_block(bytes * 2);
    copy_out({block->begin(), bytes});
    drain(bytes);
    Buffer rest;
    rest.take(*this);
    link({block->begin(), bytes, block});
    take(rest);
  }
  return {front().data, bytes};
}

void Buffer::link(mt_slice slice) {
  if (slices + count == storage_ + capacity_) make_room_for_slice();
  ++count;
  back() = slice;
  size += slice.size;
}

void Buffer::make_room_for_slice() {
  if (count <= capacity_ / 2) {
    std::memmove(storage_, slices, count * sizeof(mt_slice));
  } else {
    mt_block* larger = allocate_block(2 * capacity_ * sizeof(mt_slice));
    std::memcpy(larger->begin(), slices, count * sizeof(mt_slice));
    if (spill_) release(spill_);
    spill_ = larger;
    storage_ = reinterpret_cast<mt_slice*>(larger->begin());
    capacity_ = larger->capacity / sizeof(mt_slice);
  }
  slices = storage_;
}

void Buffer::unlink_front() {
  size -= front().size;
  ++slices;
  if (--count == 0) release_storage();
}

void Buffer::release_storage() {
  if (spill_) release(spill_);
  spill_ = nullptr;
  slices = storage_ = inline_.data();
  capacity_ = inline_.size();
}

const mt_buffer_service kBufferService{
    .size = sizeof(mt_buffer_service),
    .create = [](mt_arena* arena) -> mt_buffer* { return Arena::from(arena).make<Buffer>(); },
    .append = [](mt_buffer* buffer, mt_str bytes) { Buffer::from(buffer).append(view(bytes)); },
    .reserve = [](mt_buffer* buffer, size_t size) { return Buffer::from(buffer).reserve(size); },
    .commit = [](mt_buffer* buffer, size_t size) { Buffer::from(buffer).commit(size); },
    .move = [](mt_buffer* to, mt_buffer* from,
               size_t size) { Buffer::from(to).take(Buffer::from(from), size); },
    .share = [](mt_buffer* to, mt_slice slice) { Buffer::from(to).share(slice); },
    .drain = [](mt_buffer* buffer, size_t size) { Buffer::from(buffer).drain(size); },
    .linearize = [](mt_buffer* buffer,
                    size_t size) { return str(Buffer::from(buffer).linearize(size)); },
};

}  // namespace mortise::io
