#include "config/wire.hpp"

#include <algorithm>
#include <cmath>

#include <google/protobuf/util/json_util.h>

#include "config/bind.hpp"
#include "config/environment.hpp"
#include "config/scalars.hpp"
#include "config/schema.hpp"
#include "io/log.hpp"

namespace mortise::config {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;
using Kind = Value::Kind;

/// Protobuf limits the nesting of one message, but each Any would start its count afresh.
constexpr int kMostNestedAnys = 16;

void set_integer(Value& value, int64_t integer) {
  value.kind = Kind::integer;
  value.integer = integer;
  value.number = static_cast<double>(integer);
  value.text = std::to_string(integer);
}

void set_real(Value& value, double real) {
  value.kind = Kind::number;
  value.number = real;
  value.text = io::real_text(real);
}

std::string string_field(const pb::Message& message, int index) {
  return message.GetReflection()->GetString(message, message.GetDescriptor()->field(index));
}

std::unique_ptr<pb::Message> read_message(const pb::Descriptor& type, std::string_view bytes,
                                          const Value& place) {
  std::unique_ptr<pb::Message> message = new_message(type);
  if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw place.error("the bytes are not a valid " + type.full_name());
  return message;
}

class Copier {
 public:
  explicit Copier(Anys anys) : anys_(anys) {}

  void copy_message(const pb::Message& message, Value& value);

 private:
  void copy_fields(const pb::Message& message, Value& value);
  /// `index` is -1 for a field that is not repeated.
  void copy_single(const pb::Message& message, const Field& field, int index, Value& value);
  void copy_repeated(const pb::Message& message, const Field& field, Value& value);
  void copy_json_value(const pb::Message& message, Value& value);
  void copy_any(const pb::Message& any, Value& value);

  Anys anys_;
  int any_depth_ = 0;
};

void Copier::copy_single(const pb::Message& message, const Field& field, int index, Value& value) {
  const pb::Reflection& reflection = *message.GetReflection();
#define GET(Type)                                    \
  (index < 0 ? reflection.Get##Type(message, &field) \
             : reflection.GetRepeated##Type(message, &field, index))
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return set_integer(value, GET(Int32));
    case Field::CPPTYPE_UINT32:
      return set_integer(value, GET(UInt32));
    case Field::CPPTYPE_INT64:
      return set_integer(value, GET(Int64));
    case Field::CPPTYPE_UINT64:
      return set_integer(value, static_cast<int64_t>(std::min<uint64_t>(GET(UInt64), INT64_MAX)));
    case Field::CPPTYPE_FLOAT:
      return set_real(value, GET(Float));
    case Field::CPPTYPE_DOUBLE:
      return set_real(value, GET(Double));
    case Field::CPPTYPE_BOOL:
      value.kind = Kind::boolean;
      value.integer = GET(Bool);
      value.text = value.integer ? "true" : "false";
      return;
    case Field::CPPTYPE_ENUM: {
      const pb::EnumValueDescriptor* known = field.enum_type()->FindValueByNumber(GET(EnumValue));
      if (known == nullptr) throw value.error(io::concat("unknown value ", GET(EnumValue)));
      value.kind = Kind::enumerator;
      value.integer = known->number();
      value.text = known->name();
      return;
    }
    case Field::CPPTYPE_STRING:
      value.kind = field.type() == Field::TYPE_BYTES ? Kind::bytes : Kind::string;
      value.text = GET(String);
      return;
    case Field::CPPTYPE_MESSAGE:
      return copy_message(GET(Message), value);
  }
#undef GET
}

void Copier::copy_repeated(const pb::Message& message, const Field& field, Value& value) {
  const pb::Reflection& reflection = *message.GetReflection();
  value.kind = field.is_map() ? Kind::map : Kind::list;
  value.children.reserve(reflection.FieldSize(message, &field));
  for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
    if (!field.is_map()) {
      copy_single(message, field, i, value.add_child("", 0));
      continue;
    }
    const pb::Message& entry = reflection.GetRepeatedMessage(message, &field, i);
    Value key;
    copy_single(entry, *field.message_type()->map_key(), -1, key);
    copy_single(entry, *field.message_type()->map_value(), -1, value.add_child(key.text, 0));
  }
  // A map has no order of its own, and equal config must compare equal.
  if (field.is_map())
    std::ranges::sort(value.children, {},
                      [](const auto& child) { return std::string_view(child->key); });
  std::erase_if(value.children, [](const auto& child) { return child->is_default; });
}

void Copier::copy_fields(const pb::Message& message, Value& value) {
  const pb::Reflection& reflection = *message.GetReflection();
  value.descriptor = message.GetDescriptor();
  if (const pb::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
      !unknown.empty() && anys_ == Anys::unpacked) {
    const Error error = value.error(io::concat("unknown field number ", unknown.field(0).number(),
                                               " of ", value.descriptor->full_name()));
    if (environment.rejects_unknown_dynamic_fields) throw Error(error);
    io::log(MT_LOG_WARNING, "config", error.what(), " is ignored");
  }
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  value.children.reserve(fields.size());
  for (const Field* field : fields) {
    Value& child = value.add_child(field->name(), 0);
    if (field->is_repeated()) {
      copy_repeated(message, *field, child);
    } else {
      copy_single(message, *field, -1, child);
    }
  }
}

void Copier::copy_json_value(const pb::Message& message, Value& value) {
  constexpr double kLargestExact = 0x1p53;
  const Field* kind = message.GetReflection()->GetOneofFieldDescriptor(
      message, message.GetDescriptor()->oneof_decl(0));
  value.is_default = kind == nullptr || kind->name() == "null_value";
  if (kind == nullptr || value.is_default) return;
  copy_single(message, *kind, -1, value);
  if (value.kind == Kind::number && value.number == std::trunc(value.number) &&
      std::abs(value.number) <= kLargestExact)
    set_integer(value, static_cast<int64_t>(value.number));
}

void Copier::copy_any(const pb::Message& any, Value& value) {
  const std::string name(type_name(string_field(any, 0)));
  if (name.empty()) return;
  value.packing = std::make_unique<Value::Packing>(Value::Packing{name, 0});
  const pb::Descriptor* type = find_message(name);
  if (type == nullptr) {
    if (string_field(any, 1).empty()) return;
    throw value.error(io::concat(
        io::quote(name), " is not in Envoy's schema, so its settings must come in a TypedStruct"));
  }
  if (++any_depth_ > kMostNestedAnys)
    throw value.error(io::concat("Anys are nested more than ", kMostNestedAnys, " deep"));
  const std::unique_ptr<pb::Message> message = read_message(*type, string_field(any, 1), value);
  has_own_spelling(*type) ? copy_message(*message, value.add_child("value", 0))
                          : copy_fields(*message, value);
  --any_depth_;
  if (is_typed_struct(name)) unpack_typed_struct(value);
}

void Copier::copy_message(const pb::Message& message, Value& value) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& reflection = *message.GetReflection();
  if (is_wrapper(type)) return copy_single(message, *type.field(0), -1, value);
  switch (type.well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_DURATION: {
      value.kind = Kind::duration;
      value.text = duration_text(reflection.GetInt64(message, type.field(0)),
                                 reflection.GetInt32(message, type.field(1)));
      const std::optional<int64_t> nanoseconds = parse_duration(value.text);
      if (!nanoseconds) throw value.error(value.text + " is not a valid length of time");
      value.integer = *nanoseconds;
      return;
    }
    case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
      copy_repeated(message, *type.field(0), value);
      value.kind = Kind::message;
      return;
    case pb::Descriptor::WELLKNOWNTYPE_LISTVALUE:
      return copy_repeated(message, *type.field(0), value);
    case pb::Descriptor::WELLKNOWNTYPE_VALUE:
      return copy_json_value(message, value);
    case pb::Descriptor::WELLKNOWNTYPE_ANY:
      return anys_ == Anys::packed ? copy_fields(message, value) : copy_any(message, value);
    default:
      return copy_fields(message, value);
  }
}

}  // namespace

std::unique_ptr<Value> decode(std::string_view type, std::string_view bytes,
                              const std::string& origin, Anys anys) {
  auto root = std::make_unique<Value>();
  root->file = std::make_shared<std::string>(origin);
  Copier(anys).copy_message(*read_message(*find_message(type), bytes, *root), *root);
  return root;
}

std::string encode(std::string_view type, const std::string& json) {
  const std::unique_ptr<pb::Message> message = new_message(*find_message(type));
  const auto status = pb::util::JsonStringToMessage(json, message.get());
  if (!status.ok()) throw Error(io::concat("cannot encode ", type, ": ", status.ToString()));
  return message->SerializeAsString();
}

}  // namespace mortise::config
