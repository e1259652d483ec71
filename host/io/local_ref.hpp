#pragma once

#include <cstdint>
#include <utility>

namespace mortise::io {

/// The base of an object that one thread shares through LocalRef.
class LocallyCounted {
 public:
  LocallyCounted() = default;
  LocallyCounted(const LocallyCounted&) = delete;
  LocallyCounted& operator=(const LocallyCounted&) = delete;

  uint32_t references() const { return references_; }

 private:
  template <typename>
  friend class LocalRef;
  uint32_t references_ = 0;
};

/// A shared pointer without atomic operations, for the references that every request takes.
template <typename T>
class LocalRef {
 public:
  LocalRef() = default;
  explicit LocalRef(T* object) : object_(object) {
    if (object_) ++object_->references_;
  }
  LocalRef(const LocalRef& other) : LocalRef(other.object_) {}
  LocalRef(LocalRef&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  LocalRef& operator=(LocalRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~LocalRef() {
    if (object_ && --object_->references_ == 0) delete object_;
  }

  explicit operator bool() const { return object_ != nullptr; }
  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  bool operator==(const LocalRef&) const = default;

 private:
  T* object_ = nullptr;
};

template <typename T, typename... Arguments>
LocalRef<T> make_local(Arguments&&... arguments) {
  return LocalRef<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace mortise::io
