#include "config/yaml.hpp"

#include <yaml.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "config/value.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

constexpr uint32_t kDeepest = 100;
constexpr uint64_t kHeaviest = 5'000'000;
constexpr size_t kTextPerWeight = 200;  // About the size of a Value.

std::string_view text_of(const yaml_char_t* text) {
  return text ? reinterpret_cast<const char*>(text) : "";
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& file) : text_(text), file_(file) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Yaml::Ptr parse_stream() {
    Yaml::Ptr document = std::make_shared<Yaml>();
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      advance();
      Yaml::Ptr next = parse_node(1);
      if (next->kind == Yaml::Kind::null) continue;
      if (document->kind != Yaml::Kind::null)
        fail(next->line, "a second YAML document begins here");
      document = std::move(next);
    }
    return document;
  }

 private:
  [[noreturn]] void fail(size_t line, std::string_view message) const {
    throw Error(io::concat(file_, ':', line, ": ", message));
  }

  [[noreturn]] void fail_syntax() const {
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = text_.substr(0, parser_.problem_offset);
      fail(std::ranges::count(before, '\n') + 1,
           io::concat("the text is not valid UTF-8: ", parser_.problem));
    }
    const bool is_tab = parser_.buffer.pointer[0] == '\t';
    std::string message = io::concat("invalid YAML: ", parser_.problem);
    if (is_tab) message += "; YAML is indented with spaces, not tabs";
    if (parser_.context && parser_.context_mark.line != parser_.problem_mark.line) {
      message +=
          io::concat(" (", parser_.context, " from line ", parser_.context_mark.line + 1, ")");
    }
    fail(parser_.problem_mark.line + 1, message);
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail_syntax();
    return event_.type;
  }

  uint32_t line() const { return event_.start_mark.line + 1; }

  /// Parses the node that starts at the current event, and stops at its last event.
  Yaml::Ptr parse_node(uint32_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) {
      const std::string name(text_of(event_.data.alias.anchor));
      const auto found = anchors_.find(name);
      if (found == anchors_.end())
        fail(line(), "no anchor before this is named " + io::quote(name));
      return found->second;
    }
    check_depth(depth);
    auto node = std::make_shared<Yaml>();
    node->line = line();
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      read_scalar(*node);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      read_sequence(*node, depth);
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      read_mapping(*node, depth);
    }
    if (!anchor.empty()) anchors_[anchor] = node;
    return node;
  }

  void read_scalar(Yaml& node) const {
    const auto& scalar = event_.data.scalar;
    node.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    node.quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE || text_of(scalar.tag) == YAML_STR_TAG;
    const bool looks_null = node.text.empty() || node.text == "~" || node.text == "null" ||
                            node.text == "Null" || node.text == "NULL";
    node.kind = looks_null && !node.quoted ? Yaml::Kind::null : Yaml::Kind::scalar;
    node.weight += node.text.size() / kTextPerWeight;
  }

  void read_sequence(Yaml& node, uint32_t depth) {
    node.kind = Yaml::Kind::sequence;
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      const uint32_t item_line = line();
      add(node, {"", item_line, parse_node(depth + 1)});
    }
  }

  void read_mapping(Yaml& node, uint32_t depth) {
    node.kind = Yaml::Kind::mapping;
    std::unordered_set<std::string> keys;
    std::vector<Yaml::Ptr> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const uint32_t key_line = line();
      const bool ignored =
          event_.type == YAML_SCALAR_EVENT && text_of(event_.data.scalar.tag) == "!ignore";
      const Yaml::Ptr key = parse_node(depth + 1);
      if (key->kind > Yaml::Kind::scalar) fail(key_line, "a key must be a plain name");
      advance();
      Yaml::Ptr value = parse_node(depth + 1);
      if (ignored) continue;
      if (key->text == "<<" && !key->quoted) {
        collect_merged(value, key_line, merged);
      } else if (keys.insert(key->text).second) {
        add(node, {key->text, key_line, std::move(value)});
      } else {
        fail(key_line, io::concat(io::quote(key->text), " is already set on line ",
                                  node.find(key->text)->line));
      }
    }
    for (const Yaml::Ptr& source : merged) {
      for (const Yaml::Entry& entry : source->entries) {
        if (keys.insert(entry.key).second) add(node, entry);
      }
    }
  }

  void collect_merged(const Yaml::Ptr& value, uint32_t at, std::vector<Yaml::Ptr>& merged) const {
    if (value->kind == Yaml::Kind::mapping) return merged.push_back(value);
    if (value->kind != Yaml::Kind::sequence) fail(at, "<< takes a mapping, or a list of them");
    for (const Yaml::Entry& item : value->entries) collect_merged(item.value, at, merged);
  }

  void add(Yaml& node, Yaml::Entry entry) const {
    node.weight += entry.value->weight + entry.key.size() / kTextPerWeight;
    node.depth = std::max(node.depth, entry.value->depth + 1);
    check_depth(node.depth);
    if (node.weight > kHeaviest) {
      fail(entry.line, io::concat("with its aliases expanded, the config has more than ", kHeaviest,
                                  " values"));
    }
    node.entries.push_back(std::move(entry));
  }

  void check_depth(uint32_t depth) const {
    if (depth > kDeepest) fail(line(), io::concat("nested more than ", kDeepest, " levels deep"));
  }

  std::string_view text_;
  const std::string& file_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::unordered_map<std::string, Yaml::Ptr> anchors_;
};

}  // namespace

const Yaml::Entry* Yaml::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &*found;
}

Yaml::Ptr parse_yaml(std::string_view text, const std::string& file) {
  return Parser(text, file).parse_stream();
}

}  // namespace mortise::config
