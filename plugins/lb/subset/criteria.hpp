// Reading metadata without allocating. Values are the host's canonical JSON, compared as text.
#pragma once

#include <optional>
#include <string_view>

#include <mortise/abi/endpoint.h>

namespace subset {

std::optional<std::string_view> find_value(mt_metadata_fields fields, std::string_view key);

/// The items of a JSON list, or the members of an object.
class JsonItems {
 public:
  /// `json` is a list or an object, or is empty.
  explicit JsonItems(std::string_view json)
      : rest_(json.empty() ? json : json.substr(1, json.size() - 2)) {}

  std::optional<std::string_view> next();

 private:
  std::string_view rest_;
};

/// What a request asks of an endpoint's metadata.
class Criteria {
 public:
  static constexpr std::string_view kFallbackList = "fallback_list";

  explicit Criteria(mt_metadata_fields fields) : fields_(fields) {}
  /// `fields` without their fallback list, and overridden by one entry of it.
  Criteria(mt_metadata_fields fields, std::string_view entry) : fields_(fields), entry_(entry) {}

  std::optional<std::string_view> operator[](std::string_view key) const;
  size_t size() const;

 private:
  mt_metadata_fields fields_;
  std::string_view entry_;
};

}  // namespace subset
