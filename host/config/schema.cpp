#include "config/schema.hpp"

#include <stdexcept>

#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>

#include "config/scalars.hpp"
#include "io/text.hpp"

// A serialized FileDescriptorSet.
asm(".pushsection .rodata\n"
    "mortise_schema_begin: .incbin \"" MORTISE_SCHEMA_FILE
    "\"\n"
    "mortise_schema_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const uint8_t mortise_schema_begin[];
extern "C" __attribute__((visibility("hidden"))) const uint8_t mortise_schema_end[];

namespace mortise::config {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

/// Files are only indexed at first, and built when a message of theirs is asked for.
struct Schema {
  Schema() {
    pb::io::CodedInputStream set(mortise_schema_begin,
                                 static_cast<int>(mortise_schema_end - mortise_schema_begin));
    int size = 0;
    while (set.ReadTag() != 0 && set.ReadVarintSizeAsInt(&size)) {
      envoy_files.Add(mortise_schema_begin + set.CurrentPosition(), size);
      set.Skip(size);
    }
  }

  pb::EncodedDescriptorDatabase envoy_files;
  pb::DescriptorPoolDatabase protobuf_files{*pb::DescriptorPool::generated_pool()};
  pb::MergedDescriptorDatabase files{&envoy_files, &protobuf_files};
  pb::DescriptorPool pool{&files};
  pb::DynamicMessageFactory messages;
};

Schema& schema() {
  static Schema instance;
  return instance;
}

void copy_message(const pb::Message& message, Value& value);

void set_integer(Value& value, int64_t integer) {
  value.kind = Value::Kind::integer;
  value.integer = integer;
  value.number = static_cast<double>(integer);
  value.text = std::to_string(integer);
}

/// `index` is -1 for a field that is not repeated.
void copy_field(const pb::Message& message, const Field& field, int index, Value& value) {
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
    case Field::CPPTYPE_DOUBLE:
      value.kind = Value::Kind::number;
      value.number = field.cpp_type() == Field::CPPTYPE_FLOAT ? GET(Float) : GET(Double);
      value.text = io::real_text(value.number);
      return;
    case Field::CPPTYPE_BOOL:
      value.kind = Value::Kind::boolean;
      value.integer = GET(Bool);
      value.text = value.integer ? "true" : "false";
      return;
    case Field::CPPTYPE_ENUM:
      value.kind = Value::Kind::enumerator;
      value.integer = GET(Enum)->number();
      value.text = GET(Enum)->name();
      return;
    case Field::CPPTYPE_STRING:
      value.kind = field.type() == Field::TYPE_BYTES ? Value::Kind::bytes : Value::Kind::string;
      value.text = GET(String);
      return;
    case Field::CPPTYPE_MESSAGE:
      return copy_message(GET(Message), value);
  }
#undef GET
}

void copy_message(const pb::Message& message, Value& value) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& reflection = *message.GetReflection();
  if (type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_DURATION) {
    value.kind = Value::Kind::duration;
    value.text = duration_text(reflection.GetInt64(message, type.field(0)),
                               reflection.GetInt32(message, type.field(1)));
    value.integer = parse_duration(value.text).value_or(-1);
    return;
  }
  value.descriptor = &type;
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    Value& child = value.add_child(field->name(), 0);
    if (!field->is_repeated()) {
      copy_field(message, *field, -1, child);
      continue;
    }
    child.kind = Value::Kind::list;
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      copy_field(message, *field, i, child.add_child("", 0));
    }
  }
}

}  // namespace

const pb::Descriptor* find_message(std::string_view name) {
  return schema().pool.FindMessageTypeByName(std::string(name));
}

std::unique_ptr<Value> decode(const pb::Descriptor& type, const std::string& bytes) {
  const std::unique_ptr<pb::Message> message(schema().messages.GetPrototype(&type)->New());
  if (!message->ParseFromString(bytes)) return nullptr;
  auto value = std::make_unique<Value>();
  copy_message(*message, *value);
  return value;
}

bool is_wrapper(const pb::Descriptor& type) {
  return type.well_known_type() >= pb::Descriptor::WELLKNOWNTYPE_DOUBLEVALUE &&
         type.well_known_type() <= pb::Descriptor::WELLKNOWNTYPE_BOOLVALUE;
}

std::string duration_text(int64_t seconds, int64_t nanoseconds) {
  if (nanoseconds == 0) return io::concat(seconds, 's');
  std::string fraction = std::to_string(nanoseconds);
  if (fraction.size() < 9) fraction.insert(0, 9 - fraction.size(), '0');
  while (fraction.ends_with("000")) fraction.resize(fraction.size() - 3);
  return io::concat(seconds, '.', fraction, 's');
}

}  // namespace mortise::config
