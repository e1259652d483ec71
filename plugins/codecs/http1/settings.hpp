#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortise/codec.hpp>

namespace http1 {

/// Envoy's Http1ProtocolOptions.
struct Settings {
  explicit Settings(const mortise::Setup& setup);

  /// Whether an offer of this protocol is dropped from a request's `upgrade`.
  bool ignores_upgrade(std::string_view protocol) const;

  bool enable_trailers;
  bool accept_http_10;
  bool allow_absolute_url;
  bool allow_chunked_length;
  bool send_fully_qualified_url;
  std::optional<bool> reset_on_invalid;  ///< Overrides the link's.
  std::string default_host;              ///< For HTTP/1.0 requests that name none.

  bool keep_spelling = false;       ///< Of received names.
  bool keep_reason_phrase = false;  ///< Of received responses.
  bool proper_case = false;         ///< For sent names that have no spelling.

 private:
  void read_key_format(mortise::Config format);

  std::vector<const mt_string_matcher*> ignored_upgrades_;
};

}  // namespace http1
