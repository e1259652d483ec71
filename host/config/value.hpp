#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class Descriptor;
}

namespace mortise::config {

/// A mistake in the config. Its text is one line that starts with the place.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The one form that config takes, whatever it was written in: a tree that follows the schema.
/// Readers go through Node.
struct Value {
  enum class Kind : uint8_t {
    boolean,
    integer,
    number,
    string,
    bytes,
    enumerator,
    duration,
    list,
    map,      ///< Its keys are data.
    message,  ///< Its keys are field names. Without a descriptor, it is free-form.
  };

  /// What an Any or a TypedStruct said it held.
  struct Packing {
    std::string type;  ///< The full name, without the URL's prefix.
    uint32_t line;
  };

  Value& add_child(std::string child_key, uint32_t child_line);

  /// Finds even a child that is `is_default`.
  Value* find(std::string_view child_key) const;

  bool is_container() const { return kind >= Kind::list; }

  /// Such as `static_resources.listeners[0].address`.
  std::string path() const;

  /// An error at this value's place, or at another of its lines.
  Error error(std::string_view message, uint32_t at_line = 0) const;

  Kind kind = Kind::message;
  bool is_default = false;  ///< Written, but equal to the zero that means unset.
  mutable bool read = false;
  uint32_t line = 0;
  std::shared_ptr<const std::string> file;
  const Value* parent = nullptr;
  std::string key;

  std::string text;     ///< Of a string, bytes or an enumerator; or a scalar as it was written.
  int64_t integer = 0;  ///< Of a boolean, an integer or an enumerator; nanoseconds of a duration.
  double number = 0;    ///< Of an integer or a number.

  std::vector<std::unique_ptr<Value>> children;
  const google::protobuf::Descriptor* descriptor = nullptr;
  std::unique_ptr<Packing> packing;

  /// Fields that were asked of a free-form message and were not there, for suggestions.
  mutable std::vector<std::string> missed;
};

/// A type URL without its prefix.
std::string_view type_name(std::string_view url);

enum class Secrets : uint8_t { shown, redacted };

/// The value as JSON, in protobuf's mapping with snake_case names. The secrets are the fields that
/// the schema marks as sensitive.
std::string to_json(const Value& value, Secrets secrets = Secrets::shown);

/// A copy that has no parent, and of which nothing has been read.
std::unique_ptr<Value> clone(const Value& value);

/// Calls `visit(const Value&)` for the value and all beneath it. This does not count as reading
/// them.
template <typename Visit>
void walk(const Value& value, const Visit& visit) {
  visit(value);
  for (const auto& child : value.children) walk(*child, visit);
}

}  // namespace mortise::config
