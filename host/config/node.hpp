#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/value.hpp"

namespace mortise::config {

/// A reader's view of a value, or of its absence. Fetching a value records that it was read, and
/// `refuse_unread` then finds whatever was set in vain. Main thread only.
///
/// The getters return their fallback for an absent value, and throw Error for one of another type.
class Node {
 public:
  Node() = default;
  explicit Node(const Value* value) : value_(value), place_(value) {}

  explicit operator bool() const { return value_ != nullptr; }
  const Value* value() const { return value_; }

  Node operator[](std::string_view field) const;

  /// The items of a list, or the entries of a map.
  std::vector<Node> items() const;
  size_t count() const;
  Node item(size_t index) const;
  std::string_view key() const { return value_ ? std::string_view(value_->key) : ""; }

  /// Also an enumerator's name.
  std::string string(std::string_view fallback = {}) const;
  int64_t integer(int64_t fallback = 0) const;
  double number(double fallback = 0) const;
  bool boolean(bool fallback = false) const;
  /// Rounded up.
  uint64_t milliseconds(uint64_t fallback = 0) const;
  std::vector<std::string> strings() const;

  /// The full name of what this Any holds, or nothing.
  std::string_view type() const;

  /// The same, or the full name of this message's own type.
  std::string_view message_type() const;
  /// The value as JSON, or nothing, for comparing. This does not count as reading it.
  std::string signature() const { return value_ ? to_json(*value_) : ""; }
  /// Refuses an Any that holds another type.
  void expect_type(std::string_view expected) const;

  /// Declares all that is here read: it is data, or has no effect in this place in Envoy either.
  void accept() const;

  /// Throws Error at this value or, if it is absent, at the nearest one above it.
  [[noreturn]] void fail(std::string_view message) const;

  /// The same, at the line that names this Any's type.
  [[noreturn]] void fail_type(std::string_view message) const;

  /// Throws Error for the first value beneath this one that was not read.
  void refuse_unread() const;

 private:
  template <typename T>
  T expect(const std::optional<T>& parsed, std::string_view what) const;

  const Value* value_ = nullptr;
  const Value* place_ = nullptr;
};

/// Collects the values that are read while it exists.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  std::vector<const Value*> values;

 private:
  ReadLog* outer_;
};

/// The error for a value that is set and that nothing reads.
Error unread_error(const Value& value);

/// The bytes of an envoy.config.core.v3.DataSource.
std::string read_data_source(const Node& source);

}  // namespace mortise::config
