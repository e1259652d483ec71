#pragma once

namespace mortise::io {

/// Derive from this to be a member of a List. `Tag` tells apart the lists that one object can be
/// in. A member leaves its list when it is destroyed.
template <typename Tag>
class Linked {
 public:
  Linked() = default;
  Linked(const Linked&) = delete;
  Linked& operator=(const Linked&) = delete;
  ~Linked() { unlink(); }

  bool linked() const { return next_ != this; }

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  template <typename, typename>
  friend class List;

  void link_before(Linked& other) {
    unlink();
    previous_ = other.previous_;
    next_ = &other;
    previous_->next_ = this;
    other.previous_ = this;
  }

  Linked* previous_ = this;
  Linked* next_ = this;
};

/// A list that neither owns its members nor allocates. Adding a member takes it out of the list
/// that it was in.
template <typename T, typename Tag = T>
class List {
 public:
  /// Survives the removal of the member that it points at, but of no other.
  class Iterator {
   public:
    explicit Iterator(Linked<Tag>* link) : link_(link), next_(link->next_) {}
    T& operator*() const { return *static_cast<T*>(link_); }
    void operator++() { *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return link_ == other.link_; }

   private:
    Linked<Tag>* link_;
    Linked<Tag>* next_;
  };

  Iterator begin() { return Iterator(head_.next_); }
  Iterator end() { return Iterator(&head_); }

  bool empty() const { return !head_.linked(); }
  T* front() { return empty() ? nullptr : static_cast<T*>(head_.next_); }

  void push_back(Linked<Tag>& member) { member.link_before(head_); }

  void push_front(Linked<Tag>& member) {
    member.unlink();
    member.link_before(*head_.next_);
  }

  /// Null if the list is empty.
  T* pop_front() {
    if (empty()) return nullptr;
    Linked<Tag>* first = head_.next_;
    first->unlink();
    return static_cast<T*>(first);
  }

 private:
  Linked<Tag> head_;
};

}  // namespace mortise::io
