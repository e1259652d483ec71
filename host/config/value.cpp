#include "config/value.hpp"

#include <algorithm>
#include <sstream>

#include <Poco/Base64Encoder.h>
#include <nlohmann/json.hpp>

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

Json json_of(const Value& value) {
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
      for (const auto& item : value.children) items.push_back(json_of(*item));
      return items;
    }
    case Value::Kind::map:
    case Value::Kind::message: {
      Json::object_t fields;
      for (const auto& field : value.children) {
        if (field->is_default) continue;
        Json json = json_of(*field);
        if (field->packing) json["@type"] = "type.googleapis.com/" + field->packing->type;
        // Keys are known to be distinct, so the object's own linear search is skipped.
        fields.push_back({field->key, std::move(json)});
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
  return Error(io::printable(io::concat(file ? *file : "config", ':', at_line ? at_line : line,
                                        ": ", place, place.empty() ? "" : ": ", message)));
}

std::string_view type_name(std::string_view url) { return url.substr(url.rfind('/') + 1); }

std::string to_json(const Value& value) {
  return json_of(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace mortise::config
