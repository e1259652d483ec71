#pragma once

#include "message.hpp"
#include "settings.hpp"

namespace http1 {

/// Spells a head or a trailer section straight into the output, in one reservation. Nothing else
/// may use the output until `finish`.
class HeadWriter {
 public:
  /// `headers` must have been found valid.
  HeadWriter(mortise::Buffer output, const mortise::OutgoingHeaders& headers,
             const Settings& settings);

  void request_line();
  void status_line(bool http_10);

  /// Writes the headers that are passed on as they were given.
  void given_fields();

  /// Writes a field of the codec's own: the host, the framing or the connection's fate.
  void field(std::string_view name, std::string_view value);

  void finish();

 private:
  void joined_cookies(const mt_header* first);
  void field_name(std::string_view name);
  void put(std::string_view text) { next_ = std::copy(text.begin(), text.end(), next_); }

  mortise::Buffer output_;
  const mortise::OutgoingHeaders& headers_;
  bool proper_case_;
  char* start_;
  char* next_;
};

}  // namespace http1
