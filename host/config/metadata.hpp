#pragma once

#include <deque>
#include <map>
#include <span>

#include "config/node.hpp"
#include "mortise/abi/endpoint.h"

namespace mortise::config {

/// The fields of a Struct, in the order of their keys.
class Fields {
 public:
  Fields() = default;
  explicit Fields(const Node& structure) { merge(structure); }
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  /// Adds fields, in place of those with the same keys.
  void merge(const Node& structure);

  std::span<const mt_metadata_field> all() const { return fields_; }
  mt_metadata_fields view() const { return {fields_.data(), fields_.size()}; }
  /// `path` is a key, or keys of nested structs joined by colons. Null if it is not set.
  const mt_metadata_field* find(std::string_view path) const;
  /// Whether each of `wanted` is here with the same value.
  bool includes(const Fields& wanted) const;

 private:
  struct Entry {
    std::string json;
    std::string text;
    mt_metadata_field view;
  };

  const Entry& add(const std::string& path, const Value& value);

  std::map<std::string, Entry, std::less<>> entries_;  ///< By path.
  std::vector<mt_metadata_field> fields_;
};

/// An envoy.config.core.v3.Metadata.
class Metadata : public std::enable_shared_from_this<Metadata> {
 public:
  /// Null if there is nothing in it.
  static std::shared_ptr<const Metadata> read(const Node& metadata);

  /// Empty if `metadata` is null or lacks the namespace.
  static const Fields& fields(const Metadata* metadata, std::string_view space);

  static const Metadata* from(const mt_metadata* handle) {
    return reinterpret_cast<const Metadata*>(handle);
  }
  const mt_metadata* handle() const { return reinterpret_cast<const mt_metadata*>(this); }

 private:
  std::map<std::string, Fields, std::less<>> spaces_;
};

using MetadataPtr = std::shared_ptr<const Metadata>;

}  // namespace mortise::config
