#include "config/schema.hpp"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>

#include "config/schema_additions.hpp"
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
    amend_schema(envoy_files, amended_files);
  }

  pb::EncodedDescriptorDatabase envoy_files;
  pb::DescriptorPoolDatabase protobuf_files{*pb::DescriptorPool::generated_pool()};
  pb::SimpleDescriptorDatabase amended_files;
  pb::MergedDescriptorDatabase files{{&amended_files, &envoy_files, &protobuf_files}};
  pb::DescriptorPool pool{&files};
  pb::DynamicMessageFactory messages;
};

Schema& schema() {
  static Schema instance;
  return instance;
}

}  // namespace

const pb::Descriptor* find_message(std::string_view name) {
  return schema().pool.FindMessageTypeByName(std::string(name));
}

std::unique_ptr<pb::Message> new_message(const pb::Descriptor& type) {
  return std::unique_ptr<pb::Message>(schema().messages.GetPrototype(&type)->New());
}

const pb::UnknownField* find_option(const pb::UnknownFieldSet& options, int number) {
  for (int i = 0; i < options.field_count(); ++i) {
    if (options.field(i).number() == number) return &options.field(i);
  }
  return nullptr;
}

bool is_sensitive(const Value& value) {
  constexpr int kSensitiveOption = 76'569'463;  // udpa.annotations.sensitive
  if (value.parent == nullptr || value.parent->descriptor == nullptr) return false;
  const pb::FieldDescriptor* field = value.parent->descriptor->FindFieldByName(value.key);
  return field && find_option(field->options().unknown_fields(), kSensitiveOption);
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
