#include "config/value.hpp"

#include <algorithm>
#include <sstream>

#include <Poco/Base64Encoder.h>

#include <nlohmann/json.hpp>

#include "config/schema.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

using Json = nlohmann::ordered_json;

std::string to_base64(const std::string& bytes) {
  std::ostringstream text;
  Poco::Base64Encoder encoder(text);
  encoder.rdbuf()->setLineLength(0);
  encoder << bytes;
  encoder.close();
  return text.str();
}

/// `is_hidden` is for what lies beneath a secret that is being redacted.
Json json_of(const Value& value, Secrets secrets, bool is_hidden) {
  is_hidden = is_hidden || (secrets == Secrets::redacted && is_sensitive(value));
  if (is_hidden && !value.is_container())
    return value.kind == Value::Kind::bytes ? to_base64("[redacted]") : "[redacted]";
  switch (value.kind) {
    case Value::Kind::boolean:
      return value.integer != 0;
    case Value::Kind::integer:
      return value.integer;
    case Value::Kind::number:
      return value.number;
    case Value::Kind::bytes:
      return to_base64(value.text);
    case Value::Kind::list: {
      Json items = Json::array();
      for (const auto& item : value.children) items.push_back(json_of(*item, secrets, is_hidden));
      return items;
    }
    case Value::Kind::map:
    case Value::Kind::message: {
      Json::object_t fields;
      if (value.packing) fields.push_back({"@type", "type.googleapis.com/" + value.packing->type});
      for (const auto& field : value.children) {
        if (field->is_default) continue;

        // Keys are known to be distinct, so the object's own linear search is skipped.
        fields.push_back({field->key, json_of(*field, secrets, is_hidden)});
      }
      return fields;
    }
    default:
      return value.text;
  }
}

}  // namespace

Value& Value::add_child(std::string child_key, uint32_t child_line) {
  Value& child = *children.emplace_back(std::make_unique<Value>());
  child.parent = this;
  child.file = file;
  child.key = std::move(child_key);
  child.line = child_line;
  return child;
}

Value* Value::find(std::string_view child_key) const {
  for (const auto& child : children) {
    if (child->key == child_key) return child.get();
  }
  return nullptr;
}

std::string Value::path() const {
  if (parent == nullptr) return "";
  const std::string above = parent->path();
  if (parent->kind == Kind::list) {
    const auto place = std::ranges::find(parent->children, this, &std::unique_ptr<Value>::get);
    return io::concat(above, '[', place - parent->children.begin(), ']');
  }
  if (parent->kind == Kind::map) return io::concat(above, '[', io::quote(key), ']');
  return above.empty() ? key : io::concat(above, '.', key);
}

Error Value::error(std::string_view message, uint32_t at_line) const {
  const std::string place = path();
  if (at_line == 0) at_line = line;
  return Error(
      io::printable(io::concat(file ? *file : "config", at_line ? io::concat(':', at_line) : "",
                               ": ", place, place.empty() ? "" : ": ", message)));
}

std::string_view type_name(std::string_view url) { return url.substr(url.rfind('/') + 1); }

std::string to_json(const Value& value, Secrets secrets) {
  return json_of(value, secrets, false).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::unique_ptr<Value> clone(const Value& value) {
  auto copy = std::make_unique<Value>(Value{.kind = value.kind,
                                            .is_default = value.is_default,
                                            .line = value.line,
                                            .file = value.file,
                                            .key = value.key,
                                            .text = value.text,
                                            .integer = value.integer,
                                            .number = value.number,
                                            .descriptor = value.descriptor});
  if (value.packing) copy->packing = std::make_unique<Value::Packing>(*value.packing);
  for (const auto& child : value.children)
    copy->children.emplace_back(clone(*child))->parent = copy.get();
  return copy;
}

}  // namespace mortise::config
