#include "config/bind.hpp"

#include <algorithm>
#include <system_error>

#include "config/scalars.hpp"
#include "config/schema.hpp"
#include "config/yaml.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;
using Kind = Value::Kind;

void bind_message(const Yaml& yaml, const pb::Descriptor& type, Value& value);

bool is_secret(const Value& value) {
  return is_sensitive(value) || (value.parent && is_secret(*value.parent));
}

[[noreturn]] void mismatch(const Yaml& yaml, std::string_view expected, const Value& value) {
  const std::string found = yaml.kind == Yaml::Kind::sequence  ? "a list"
                            : yaml.kind == Yaml::Kind::mapping ? "a mapping"
                            : yaml.kind == Yaml::Kind::null    ? "nothing"
                            : is_secret(value)                 ? "what is there"
                                                               : io::quote(yaml.text);
  throw value.error(io::concat("expected ", expected, ", not ", found));
}

/// The result of parsing a scalar, or an error that says what was expected.
template <typename T>
T require(std::optional<T> parsed, const Yaml& yaml, std::string_view expected,
          const Value& value) {
  if (yaml.kind != Yaml::Kind::scalar || !parsed) mismatch(yaml, expected, value);
  return *std::move(parsed);
}

void require_mapping(const Yaml& yaml, const Value& value) {
  if (yaml.kind != Yaml::Kind::mapping && yaml.kind != Yaml::Kind::null) {
    mismatch(yaml, "a mapping", value);
  }
}

void bind_free_form(const Yaml& yaml, Value& value) {
  if (yaml.kind == Yaml::Kind::scalar) {
    value.text = yaml.text;
    value.kind = Kind::string;
    if (yaml.quoted) return;
    const std::string word = io::to_lower(yaml.text);
    if (word == "true" || word == "false") {
      value.kind = Kind::boolean;
      value.integer = word == "true";
    } else if (const auto integer = parse_integer(yaml.text)) {
      value.kind = Kind::integer;
      value.integer = *integer;
      value.number = static_cast<double>(*integer);
    } else if (const auto real = parse_real(yaml.text)) {
      value.kind = Kind::number;
      value.number = *real;
    }
    return;
  }
  value.kind = yaml.kind == Yaml::Kind::sequence ? Kind::list : Kind::message;
  for (const Yaml::Entry& entry : yaml.entries) {
    if (entry.value->kind == Yaml::Kind::null || (value.packing && entry.key == "@type")) continue;
    bind_free_form(*entry.value, value.add_child(entry.key, entry.line));
  }
}

void bind_integer(const Yaml& yaml, int64_t least, int64_t most, Value& value) {
  value.kind = Kind::integer;
  value.integer = require(parse_integer(yaml.text), yaml, "a whole number", value);
  value.number = static_cast<double>(value.integer);
  if (value.integer < least || value.integer > most) {
    mismatch(yaml, io::concat("a number from ", least, " to ", most), value);
  }
}

void bind_enum(const Yaml& yaml, const pb::EnumDescriptor& type, Value& value) {
  const std::string word = io::to_lower(require(std::optional(yaml.text), yaml, "a name", value));
  std::vector<std::string> names;
  for (int i = 0; i < type.value_count(); ++i) {
    const pb::EnumValueDescriptor& option = *type.value(i);
    if (io::to_lower(option.name()) == word || std::to_string(option.number()) == word) {
      value.kind = Kind::enumerator;
      value.text = option.name();
      value.integer = option.number();
      return;
    }
    names.push_back(option.name());
  }
  const std::string hint = io::suggestion(yaml.text, names);
  throw value.error(io::concat("unknown value ", io::quote(yaml.text),
                               hint.empty() ? "; use one of " + io::join(names, ", ") : hint));
}

/// Binds one value of the field's type, even if the field is repeated.
void bind_single(const Yaml& yaml, const Field& field, Value& value) {
  if (field.cpp_type() == Field::CPPTYPE_MESSAGE) {
    return bind_message(yaml, *field.message_type(), value);
  }
  value.text = yaml.text;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return bind_integer(yaml, INT32_MIN, INT32_MAX, value);
    case Field::CPPTYPE_UINT32:
      return bind_integer(yaml, 0, UINT32_MAX, value);
    case Field::CPPTYPE_INT64:
      return bind_integer(yaml, INT64_MIN, INT64_MAX, value);
    case Field::CPPTYPE_UINT64:
      return bind_integer(yaml, 0, INT64_MAX, value);
    case Field::CPPTYPE_ENUM:
      return bind_enum(yaml, *field.enum_type(), value);
    case Field::CPPTYPE_BOOL:
      value.kind = Kind::boolean;
      value.integer = require(parse_boolean(yaml.text), yaml, "true or false", value);
      return;
    case Field::CPPTYPE_STRING:
      value.kind = field.type() == Field::TYPE_BYTES ? Kind::bytes : Kind::string;
      value.text = value.kind == Kind::bytes
                       ? require(parse_base64(yaml.text), yaml, "base64", value)
                       : require(std::optional(yaml.text), yaml, "a string", value);
      return;
    default:
      value.kind = Kind::number;
      value.number = require(parse_real(yaml.text), yaml, "a number", value);
  }
}

bool is_zero(const Value& value) {
  if (value.is_container()) return value.children.empty();
  if (value.kind == Kind::string || value.kind == Kind::bytes) return value.text.empty();
  return value.integer == 0 && value.number == 0;
}

void bind_field(const Yaml& yaml, const Field& field, Value& value) {
  if (field.is_map()) {
    require_mapping(yaml, value);
    value.kind = Kind::map;
    for (const Yaml::Entry& entry : yaml.entries) {
      bind_single(*entry.value, *field.message_type()->map_value(),
                  value.add_child(entry.key, entry.line));
    }
  } else if (!field.is_repeated()) {
    bind_single(yaml, field, value);
  } else if (yaml.kind == Yaml::Kind::sequence) {
    value.kind = Kind::list;
    for (const Yaml::Entry& item : yaml.entries) {
      if (item.value->kind == Yaml::Kind::null) continue;
      bind_single(*item.value, field, value.add_child("", item.line));
    }
  } else {
    value.kind = Kind::list;
    bind_single(yaml, field, value.add_child("", yaml.line));
  }
  value.is_default = !field.has_presence() && is_zero(value);
}

const Field& find_field(const Yaml::Entry& entry, const pb::Descriptor& type, Value& message) {
  if (const Field* field = type.FindFieldByName(entry.key)) return *field;
  std::vector<std::string> names;
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->json_name() == entry.key) return *type.field(i);
    names.push_back(type.field(i)->name());
  }
  throw message.add_child(entry.key, entry.line)
      .error("unknown field" + io::suggestion(entry.key, names));
}

/// The child of `message` that cannot be set together with `field`, if there is one.
Value* rival_of(const Field& field, const Value& message) {
  const pb::OneofDescriptor* choice = field.containing_oneof();
  if (choice == nullptr) return message.find(field.name());
  for (int i = 0; i < choice->field_count(); ++i) {
    if (Value* rival = message.find(choice->field(i)->name())) return rival;
  }
  return nullptr;
}

void bind_fields(const Yaml& yaml, const pb::Descriptor& type, Value& value) {
  require_mapping(yaml, value);
  value.descriptor = &type;
  for (const Yaml::Entry& entry : yaml.entries) {
    if (value.packing && entry.key == "@type") continue;
    const Field& field = find_field(entry, type, value);
    if (entry.value->kind == Yaml::Kind::null) continue;
    const Value* rival = rival_of(field, value);
    Value& child = value.add_child(field.name(), entry.line);
    if (rival) {
      throw child.error(
          io::concat("cannot be set together with ", rival->key, " on line ", rival->line));
    }
    bind_field(*entry.value, field, child);
  }
}

void bind_duration(const Yaml& yaml, const pb::Descriptor& type, Value& value) {
  Yaml spelt{.kind = yaml.kind, .text = yaml.text};
  if (yaml.kind == Yaml::Kind::mapping) {
    bind_fields(yaml, type, value);
    auto part = [&](const char* name) { return value.find(name) ? value.find(name)->integer : 0; };
    spelt = {.kind = Yaml::Kind::scalar, .text = duration_text(part("seconds"), part("nanos"))};
    value.children.clear();
    value.descriptor = nullptr;
  }
  value.kind = Kind::duration;
  value.text = spelt.text;
  value.integer = require(parse_duration(spelt.text), spelt, "seconds, such as 5s or 0.25s", value);
}

/// Binds `body` as the type that the value is packed as.
void bind_contents(const Yaml& body, Value& value) {
  const pb::Descriptor* type = find_message(value.packing->type);
  if (type && !has_own_spelling(*type)) return bind_fields(body, *type, value);
  require_mapping(body, value);
  bind_free_form(body, value);
}

/// Binds `body` as the type that the entry `url` names.
void bind_packed(const Yaml::Entry& url, const Yaml& body, Value& value) {
  const std::string text = require(std::optional(url.value->text), *url.value, "a type URL", value);
  value.packing =
      std::make_unique<Value::Packing>(Value::Packing{std::string(type_name(text)), url.line});
  bind_contents(body, value);
}

void bind_any(const Yaml& yaml, Value& value) {
  require_mapping(yaml, value);
  if (yaml.entries.empty()) return;
  const Yaml::Entry* url = yaml.find("@type");
  if (url == nullptr) throw value.error("\"@type\" is missing");
  bind_packed(*url, yaml, value);

  if (!is_typed_struct(value.packing->type)) return;
  url = yaml.find("type_url") ? yaml.find("type_url") : yaml.find("typeUrl");
  if (url == nullptr) throw value.error("a TypedStruct needs a type_url");
  const Yaml::Entry* body = yaml.find("value");
  const Yaml nothing;
  value.children.clear();
  value.descriptor = nullptr;
  bind_packed(*url, body ? *body->value : nothing, value);
}

void bind_message(const Yaml& yaml, const pb::Descriptor& type, Value& value) {
  if (is_wrapper(type)) {
    const Yaml::Entry* inner = yaml.entries.size() == 1 ? yaml.find("value") : nullptr;
    return bind_single(inner ? *inner->value : yaml, *type.field(0), value);
  }
  switch (type.well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_ANY:
      return bind_any(yaml, value);
    case pb::Descriptor::WELLKNOWNTYPE_DURATION:
      return bind_duration(yaml, type, value);
    case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
      require_mapping(yaml, value);
      return bind_free_form(yaml, value);
    case pb::Descriptor::WELLKNOWNTYPE_UNSPECIFIED:
      return bind_fields(yaml, type, value);
    default:
      return bind_free_form(yaml, value);
  }
}

}  // namespace

std::unique_ptr<Value> parse(std::string_view text, const std::string& file,
                             std::string_view type) {
  const Yaml::Ptr yaml = parse_yaml(text, file);
  auto root = std::make_unique<Value>();
  root->file = std::make_shared<std::string>(file);
  root->line = yaml->line;
  if (yaml->kind == Yaml::Kind::null) throw root->error("the config is empty");
  bind_fields(*yaml, *find_message(type), *root);
  return root;
}

std::unique_ptr<Value> parse_file(const std::string& path, std::string_view type) {
  constexpr size_t kLargestFile = size_t{256} * 1024 * 1024;
  try {
    return parse(io::read_file(path, kLargestFile), path, type);
  } catch (const std::system_error& error) {
    throw Error(io::concat("cannot read ", io::printable(path), ": ", error.code().message()));
  }
}

bool is_typed_struct(std::string_view type) {
  return type == "xds.type.v3.TypedStruct" || type == "udpa.type.v1.TypedStruct";
}

void unpack_typed_struct(Value& any) {
  const Value* url = any.find("type_url");
  if (url == nullptr) throw any.error("a TypedStruct needs a type_url");
  const Value* body = any.find("value");
  const Yaml::Ptr yaml = parse_yaml(body ? to_json(*body) : "{}", *any.file);
  any.packing->type = type_name(url->text);
  any.children.clear();
  any.descriptor = nullptr;
  bind_contents(*yaml, any);
}

void merge(Value& into, Value& from) {
  for (std::unique_ptr<Value>& child : from.children) {
    if (child->is_default) continue;
    Value* rival = into.kind == Kind::list ? nullptr
                   : into.descriptor ? rival_of(*into.descriptor->FindFieldByName(child->key), into)
                                     : into.find(child->key);
    if (rival && rival->key == child->key && into.descriptor && child->is_container() &&
        !child->packing) {
      rival->is_default = false;
      merge(*rival, *child);
      continue;
    }
    if (rival) std::erase_if(into.children, [&](const auto& old) { return old.get() == rival; });
    child->parent = &into;
    into.children.push_back(std::move(child));
  }
}

}  // namespace mortise::config
