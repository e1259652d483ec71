#include "config/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/text.hpp"
#include "mortise/text.hpp"

namespace mortise::config {

const Fields::Entry& Fields::add(const std::string& path, const Value& value) {
  auto& [key, entry] = *entries_.try_emplace(path).first;
  entry.json = to_json(value);
  if (value.kind == Value::Kind::message) {
    entry.json = nlohmann::json::parse(entry.json).dump();  // This sorts the keys.
    for (const auto& child : value.children) add(io::concat(path, ':', child->key), *child);
  }
  entry.text = value.kind == Value::Kind::string ? value.text : entry.json;
  entry.view = {str(key), str(entry.json), str(entry.text)};
  return entry;
}

void Fields::merge(const Node& structure) {
  structure.accept();
  for (const Node& field : structure.items()) {
    std::erase_if(fields_, [&](const auto& old) { return mortise::view(old.key) == field.key(); });
    fields_.push_back(add(std::string(field.key()), *field.value()).view);
  }
  std::ranges::sort(fields_, {}, [](const auto& field) { return mortise::view(field.key); });
}

const mt_metadata_field* Fields::find(std::string_view path) const {
  const auto found = entries_.find(path);
  return found == entries_.end() ? nullptr : &found->second.view;
}

bool Fields::includes(const Fields& wanted) const {
  return std::ranges::all_of(wanted.all(), [&](const mt_metadata_field& field) {
    const mt_metadata_field* own = find(mortise::view(field.key));
    return own && mt_equal(own->json, field.json);
  });
}

MetadataPtr Metadata::read(const Node& metadata) {
  metadata.accept();
  if (!metadata["filter_metadata"]) return nullptr;
  auto result = std::make_shared<Metadata>();
  for (const Node& space : metadata["filter_metadata"].items()) {
    result->spaces_[std::string(space.key())].merge(space);
  }
  return result;
}

const Fields& Metadata::fields(const Metadata* metadata, std::string_view space) {
  static const Fields none;
  if (metadata == nullptr) return none;
  const auto found = metadata->spaces_.find(space);
  return found == metadata->spaces_.end() ? none : found->second;
}

}  // namespace mortise::config
