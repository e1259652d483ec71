#include "config/node.hpp"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "config/scalars.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

using Kind = Value::Kind;

constexpr size_t kLargestDataSource = size_t{64} * 1024 * 1024;

ReadLog* current_log = nullptr;

const Value* mark_read(const Value& value) {
  value.read = true;
  if (current_log) current_log->values.push_back(&value);
  return &value;
}

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(current_log, this)) {}
ReadLog::~ReadLog() { current_log = outer_; }

Node Node::operator[](std::string_view field) const {
  Node child;
  child.place_ = place_;
  if (value_ == nullptr) return child;
  if (value_->kind != Kind::message && value_->kind != Kind::map) fail("expected a mapping");

  if (const Value* found = value_->find(field)) {
    child.place_ = found;
    if (!found->is_default) child.value_ = mark_read(*found);
  } else if (!value_->descriptor && std::ranges::count(value_->missed, field) == 0) {
    value_->missed.emplace_back(field);
  }
  return child;
}

// Free-form config has no schema to turn one item into a list of one, so that happens here.
size_t Node::count() const {
  if (value_ == nullptr) return 0;
  return value_->is_container() ? value_->children.size() : 1;
}

Node Node::item(size_t index) const {
  if (index >= count()) return {};
  if (!value_->is_container()) return *this;
  return Node(mark_read(*value_->children[index]));
}

std::vector<Node> Node::items() const {
  std::vector<Node> items;
  items.reserve(count());
  for (size_t i = 0; i < count(); ++i) items.push_back(item(i));
  return items;
}

template <typename T>
T Node::expect(const std::optional<T>& parsed, std::string_view what) const {
  if (value_->is_container()) fail(io::concat("expected ", what));
  if (!parsed) fail(io::concat("expected ", what, ", not ", io::quote(value_->text)));
  return *parsed;
}

std::string Node::string(std::string_view fallback) const {
  return value_ ? expect(std::optional(value_->text), "a string") : std::string(fallback);
}

int64_t Node::integer(int64_t fallback) const {
  if (value_ == nullptr) return fallback;
  if (value_->kind == Kind::integer || value_->kind == Kind::enumerator) return value_->integer;
  return expect(parse_integer(value_->text), "a whole number");
}

double Node::number(double fallback) const {
  if (value_ == nullptr) return fallback;
  if (value_->kind == Kind::integer || value_->kind == Kind::number) return value_->number;
  return expect(parse_real(value_->text), "a number");
}

bool Node::boolean(bool fallback) const {
  return value_ ? expect(parse_boolean(value_->text), "true or false") : fallback;
}

uint64_t Node::milliseconds(uint64_t fallback) const {
  if (value_ == nullptr) return fallback;
  const int64_t nanoseconds = expect(parse_duration(value_->text), "seconds, such as 0.25s");
  return (nanoseconds + 999'999) / 1'000'000;
}

std::vector<std::string> Node::strings() const {
  std::vector<std::string> strings;
  for (const Node& item : items()) strings.push_back(item.string());
  return strings;
}

std::string_view Node::type() const {
  return value_ && value_->packing ? std::string_view(value_->packing->type) : "";
}

std::string_view Node::message_type() const {
  return value_ && value_->descriptor ? std::string_view(value_->descriptor->full_name()) : type();
}

void Node::expect_type(std::string_view expected) const {
  if (type() == expected) return;
  fail_type(
      io::concat(type().empty() ? "no type is given" : io::quote(type()) + " is not supported",
                 "; expected \"type.googleapis.com/", expected, '"'));
}

void Node::accept() const {
  if (value_ == nullptr) return;
  for (const auto& child : value_->children) Node(mark_read(*child)).accept();
}

void Node::fail(std::string_view message) const {
  if (place_ == nullptr) throw Error(io::printable(message));
  throw place_->error(message);
}

void Node::fail_type(std::string_view message) const {
  if (value_ && value_->packing) throw value_->error(message, value_->packing->line);
  fail(message);
}

void Node::refuse_unread() const {
  if (value_ == nullptr) return;
  for (const auto& child : value_->children) {
    if (child->is_default) continue;
    if (!child->read) throw unread_error(*child);
    Node(child.get()).refuse_unread();
  }
}

Error unread_error(const Value& value) {
  if (value.parent->descriptor || value.parent->kind != Kind::message) {
    return value.error("Mortise does not support this field here");
  }
  return value.error("nothing reads this field" + io::suggestion(value.key, value.parent->missed));
}

std::string read_data_source(const Node& source) {
  if (const Node file = source["filename"]) {
    try {
      return io::read_file(file.string(), kLargestDataSource);
    } catch (const std::system_error& error) {
      file.fail(io::concat("cannot read ", io::quote(file.string()), ": ", error.code().message()));
    }
  }
  if (const Node variable = source["environment_variable"]) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in the process changes the environment.
    const char* value = std::getenv(variable.string().c_str());
    if (value == nullptr)
      variable.fail(io::quote(variable.string()) + " is not in the environment");
    return value;
  }
  if (const Node bytes = source["inline_bytes"]) return bytes.string();
  return source["inline_string"].string();
}

}  // namespace mortise::config
