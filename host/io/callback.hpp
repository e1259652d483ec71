#pragma once

namespace mortise::io {

/// A member function and its object: two words, and no allocation.
class Callback {
 public:
  template <auto Method, typename T>
  static Callback to(T* object) {
    return {[](void* self) { (static_cast<T*>(self)->*Method)(); }, object};
  }

  void operator()() const { function_(object_); }

 private:
  Callback(void (*function)(void*), void* object) : function_(function), object_(object) {}

  void (*function_)(void*);
  void* object_;
};

}  // namespace mortise::io
