// Headers and trailers. See abi/headers.h for their form.
#pragma once

#include <optional>
#include <string_view>

#include "abi/http.h"
#include "text.hpp"

namespace mortise {

/// A handle on a message's headers: copying it does not copy them. Names may be given in any case,
/// or as tokens, which are faster. Views stay valid until the stream ends.
class Headers {
 public:
  Headers(mt_headers* headers) : headers_(headers) {}

  mt_headers* raw() const { return headers_; }
  mt_header* begin() const { return headers_->items; }
  mt_header* end() const { return headers_->items + headers_->count; }

  /// The first value with this name.
  std::optional<std::string_view> get(std::string_view name) const {
    return value_of(mt_headers_find(headers_, str(name)));
  }
  std::optional<std::string_view> get(mt_token token) const {
    return value_of(mt_headers_find_token(headers_, token));
  }

  /// The first value with this name, or an empty one.
  std::string_view operator[](std::string_view name) const { return get(name).value_or(""); }
  std::string_view operator[](mt_token token) const { return get(token).value_or(""); }

  /// These return false, and change nothing, for an invalid name or a value with CR, LF or NUL.
  bool add(std::string_view name, std::string_view value) const {
    return mt_headers_add(headers_, str(name), str(value));
  }
  bool set(std::string_view name, std::string_view value) const {
    return mt_headers_set(headers_, str(name), str(value));
  }
  bool set(mt_token token, std::string_view value) const {
    return mt_headers_set_token(headers_, token, str(value));
  }

  void remove(std::string_view name) const { mt_headers_remove(headers_, str(name)); }
  void remove(mt_token token) const { mt_headers_remove_token(headers_, token); }

  unsigned status() const { return mt_headers_status(headers_); }

 private:
  static std::optional<std::string_view> value_of(const mt_header* header) {
    if (header == nullptr) return std::nullopt;
    return view(header->value);
  }

  mt_headers* headers_;
};

/// Whether a comma-separated list, such as a `connection` header, has this lower-case word.
inline bool list_has(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (mt_equal_lower(str(trim(take_until(list, ','))), str(word))) return true;
  }
  return false;
}

}  // namespace mortise
