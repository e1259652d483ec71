#pragma once

#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <mortise/text.hpp>

#include "io/block.hpp"

namespace mortise::io {

/// Bump allocation from recycled blocks. The arena itself lives in its first block.
class Arena : public mt_arena {
 public:
  static Arena* create();

  /// Destroys what `make` made, newest first, and releases the memory.
  void destroy();

  /// Every mt_arena that the ABI passes around is an Arena.
  static Arena& from(mt_arena* arena) { return *static_cast<Arena*>(arena); }

  void* allocate(size_t size) { return mt_arena_alloc(this, size); }
  std::string_view copy(std::string_view text) { return view(mt_arena_copy(this, str(text))); }
  std::string_view join(std::initializer_list<std::string_view> pieces);

  /// An object that is destroyed with the arena.
  template <typename T, typename... Arguments>
  T* make(Arguments&&... arguments) {
    static_assert(alignof(T) <= MT_ARENA_ALIGNMENT);
    T* object = new (allocate(sizeof(T))) T(std::forward<Arguments>(arguments)...);
    if constexpr (!std::is_trivially_destructible_v<T>) {
      auto destroy = [](void* self) { std::destroy_at(static_cast<T*>(self)); };
      cleanups_ = new (allocate(sizeof(Cleanup))) Cleanup{destroy, object, cleanups_};
    }
    return object;
  }

  /// Value-initialized objects that need no destruction.
  template <typename T>
  std::span<T> make_array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    T* first = static_cast<T*>(allocate(count * sizeof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

 private:
  struct Cleanup {
    void (*destroy)(void*);
    void* object;
    Cleanup* next;
  };

  explicit Arena(mt_block* first);
  static void* add_block(mt_arena* arena, size_t size);

  mt_block* blocks_;
  Cleanup* cleanups_ = nullptr;
};

struct DestroyArena {
  void operator()(Arena* arena) const { arena->destroy(); }
};
using ArenaPtr = std::unique_ptr<Arena, DestroyArena>;

}  // namespace mortise::io
