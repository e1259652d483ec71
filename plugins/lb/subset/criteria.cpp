#include "criteria.hpp"

#include <span>

#include <mortise/text.hpp>

namespace subset {
namespace {

/// Removes and returns what comes before the first `separator` outside strings and brackets.
std::string_view take_json(std::string_view& json, char separator) {
  size_t end = 0;
  int depth = 0;
  for (bool quoted = false; end < json.size(); ++end) {
    const char next = json[end];
    if (next == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (next == '\\') ++end;
    } else if (next == '[' || next == '{') {
      ++depth;
    } else if (next == ']' || next == '}') {
      --depth;
    } else if (next == separator && depth == 0) {
      break;
    }
  }
  const std::string_view piece = json.substr(0, end);
  json.remove_prefix(std::min(end + 1, json.size()));
  return piece;
}

/// Leaves the member's value.
std::string_view take_key(std::string_view& member) {
  const std::string_view quoted = take_json(member, ':');
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

std::optional<std::string_view> find_value(mt_metadata_fields fields, std::string_view key) {
  for (const mt_metadata_field& field : std::span(fields.items, fields.count)) {
    if (mortise::view(field.key) == key) return mortise::view(field.json);
  }
  return std::nullopt;
}

std::optional<std::string_view> JsonItems::next() {
  if (rest_.empty()) return std::nullopt;
  return take_json(rest_, ',');
}

std::optional<std::string_view> Criteria::operator[](std::string_view key) const {
  for (JsonItems members(entry_); auto member = members.next();) {
    if (take_key(*member) == key) return member;
  }
  if (!entry_.empty() && key == kFallbackList) return std::nullopt;
  return find_value(fields_, key);
}

size_t Criteria::size() const {
  size_t count = entry_.empty() ? fields_.count : fields_.count - 1;
  for (JsonItems members(entry_); auto member = members.next();) {
    if (!find_value(fields_, take_key(*member))) ++count;
  }
  return count;
}

}  // namespace subset
