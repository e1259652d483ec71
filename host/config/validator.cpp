#include "config/validator.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <google/protobuf/descriptor.pb.h>
#include <mortise/abi/headers.h>
#include <re2/re2.h>
#include <mortise/text.hpp>

#include "config/schema.hpp"
#include "config/wire.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

namespace pb = google::protobuf;
using Kind = Value::Kind;

/// The number of the options `validate.rules` on a field and `validate.required` on a oneof.
constexpr int kValidateOption = 1071;

// The option may come in several pieces, which protobuf merges when they are joined.
std::unique_ptr<Value> read_rules(const pb::FieldDescriptor& field) {
  std::string bytes;
  const pb::UnknownFieldSet& options = field.options().unknown_fields();
  for (int i = 0; i < options.field_count(); ++i) {
    if (options.field(i).number() == kValidateOption) bytes += options.field(i).length_delimited();
  }
  return bytes.empty() ? nullptr : decode("validate.FieldRules", bytes, "the schema", Anys::packed);
}

const Value* rules_of(const pb::FieldDescriptor& field) {
  static std::unordered_map<const pb::FieldDescriptor*, std::unique_ptr<Value>> cache;
  const auto [entry, is_new] = cache.try_emplace(&field);
  if (is_new) entry->second = read_rules(field);
  return entry->second.get();
}

bool is_required(const pb::OneofDescriptor& choice) {
  const pb::UnknownField* option = find_option(choice.options().unknown_fields(), kValidateOption);
  return option && option->varint() != 0;
}

bool flag(const Value& rules, std::string_view name) {
  const Value* rule = rules.find(name);
  return rule && rule->integer != 0;
}

bool is_text(const Value& value) { return value.kind == Kind::string || value.kind == Kind::bytes; }

std::partial_ordering compare(const Value& value, const Value& bound) {
  if (is_text(bound)) return value.text <=> bound.text;
  if (bound.kind == Kind::number) return value.number <=> bound.number;
  return value.integer <=> bound.integer;
}

bool is_among(const Value& value, const Value& list) {
  return std::ranges::any_of(list.children,
                             [&](const auto& item) { return std::is_eq(compare(value, *item)); });
}

std::string listed(const Value& list) {
  std::vector<std::string> texts;
  texts.reserve(list.children.size());
  for (const auto& item : list.children) texts.push_back(io::quote(item->text));
  return io::join(texts, ", ");
}

size_t character_count(const Value& value) {
  if (value.kind == Kind::bytes) return value.text.size();
  return std::ranges::count_if(value.text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::string check_size(size_t size, const Value& rule, std::string_view unit) {
  const auto limit = static_cast<size_t>(rule.integer);
  if (rule.key.starts_with("max")) {
    return size <= limit ? "" : io::concat("must have at most ", limit, ' ', unit);
  }
  if (size >= limit) return "";
  return limit == 1 ? "must not be empty" : io::concat("must have at least ", limit, ' ', unit);
}

std::string check_header_text(const Value& value, const Value& rule, const Value& rules) {
  const Value* strict = rules.find("strict");
  if (rule.text == "HTTP_HEADER_NAME" && (!strict || strict->integer != 0)) {
    return mt_header_name_valid(str(value.text)) ? "" : "is not a valid header name";
  }
  return mt_header_value_valid(str(value.text)) ? "" : "must not contain CR, LF or NUL";
}

std::string check_unique(const Value& list) {
  std::set<std::string_view> seen;
  for (const auto& item : list.children) {
    if (!seen.insert(item->text).second) return io::quote(item->text) + " is listed twice";
  }
  return "";
}

/// What is wrong with the value under one rule, or nothing.
std::string check_rule(const Value& value, const Value& rule, const Value& rules) {
  const std::string& name = rule.key;
  auto unless = [&](bool holds, std::string_view demand, const std::string& bound) {
    return holds ? "" : io::concat("must ", demand, ' ', bound);
  };
  if (name == "const") return unless(std::is_eq(compare(value, rule)), "be", rule.text);
  if (name == "gt") return unless(std::is_gt(compare(value, rule)), "be more than", rule.text);
  if (name == "gte") return unless(std::is_gteq(compare(value, rule)), "be at least", rule.text);
  if (name == "lt") return unless(std::is_lt(compare(value, rule)), "be less than", rule.text);
  if (name == "lte") return unless(std::is_lteq(compare(value, rule)), "be at most", rule.text);
  if (name == "in") return unless(is_among(value, rule), "be one of", listed(rule));
  if (name == "not_in") return is_among(value, rule) ? "must not be " + io::quote(value.text) : "";
  if (name == "prefix") return unless(value.text.starts_with(rule.text), "start with", rule.text);
  if (name == "suffix") return unless(value.text.ends_with(rule.text), "end with", rule.text);
  if (name == "pattern")
    return unless(RE2::PartialMatch(value.text, rule.text), "match", rule.text);
  if (name == "well_known_regex") return check_header_text(value, rule, rules);
  if (name == "unique") return rule.integer != 0 ? check_unique(value) : "";
  if (name.ends_with("_len")) return check_size(character_count(value), rule, "characters");
  if (name.ends_with("_bytes")) return check_size(value.text.size(), rule, "bytes");
  if (name.ends_with("_items") || name.ends_with("_pairs")) {
    return check_size(value.children.size(), rule, "items");
  }
  return "";
}

/// `field_rules` is a validate.FieldRules: groups of rules, each named after a type.
void check_value(const Value& value, const Value& field_rules) {
  for (const auto& rules : field_rules.children) {
    if (rules->key == "any") continue;  // Its lists are of type URLs, which factories check.
    const bool is_empty = value.text.empty() && value.children.empty();
    if ((is_empty || value.is_default) && flag(*rules, "ignore_empty")) continue;
    for (const auto& rule : rules->children) {
      if (rule->key == "items" || rule->key == "values") {
        for (const auto& item : value.children) check_value(*item, *rule);
      } else if (const std::string fault = check_rule(value, *rule, *rules); !fault.empty()) {
        throw value.error(fault);
      }
    }
  }
}

void check_unset(const Value& message, const pb::FieldDescriptor& field, const Value& field_rules) {
  if (field.real_containing_oneof()) return;
  const Value unset{.is_default = true,
                    .line = message.line,
                    .file = message.file,
                    .parent = &message,
                    .key = field.name()};
  if (!field.has_presence()) return check_value(unset, field_rules);
  for (const auto& rules : field_rules.children) {
    if (flag(*rules, "required")) throw unset.error("is required");
  }
}

void check_choice(const Value& message, const pb::OneofDescriptor& choice) {
  if (!is_required(choice)) return;
  std::vector<std::string> names;
  for (int i = 0; i < choice.field_count(); ++i) {
    if (message.find(choice.field(i)->name())) return;
    names.push_back(choice.field(i)->name());
  }
  throw message.error("needs one of " + io::join(names, ", "));
}

}  // namespace

void validate(const Value& message) {
  if (const pb::Descriptor* type = message.descriptor) {
    for (int i = 0; i < type->field_count(); ++i) {
      const Value* rules = rules_of(*type->field(i));
      if (rules == nullptr) continue;
      if (const Value* value = message.find(type->field(i)->name())) {
        check_value(*value, *rules);
      } else {
        check_unset(message, *type->field(i), *rules);
      }
    }
    for (int i = 0; i < type->real_oneof_decl_count(); ++i) {
      check_choice(message, *type->oneof_decl(i));
    }
  }
  for (const auto& child : message.children) validate(*child);
}

}  // namespace mortise::config
