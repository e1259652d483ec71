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

  void request_line(const Settings& settings, bool secure);
  void status_line(bool http_10);

  /// Writes the headers that are passed on as they were given.
  void given_fields();

  /// Writes a field of the codec's own: the framing or the connection's fate.
  void field(mt_token token, std::string_view value);

  void host_field();

  /// Writes what asks for an upgrade, or accepts one.
  void upgrade_fields();

  void finish();

 private:
  void joined_cookies(const mt_header* first);
  void field(std::string_view name, const char* spelling, std::string_view value);
  void field_name(std::string_view name, const char* spelling);
  void put(std::string_view text) { next_ = std::copy(text.begin(), text.end(), next_); }

  mortise::Buffer output_;
  const mortise::OutgoingHeaders& headers_;
  bool proper_case_;
  std::string_view given_phrase_;
  char* start_;
  char* next_;
};

}  // namespace http1
