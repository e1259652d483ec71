#pragma once

#include <mortise/codec.hpp>

namespace http2 {

/// What RFC 9113, section 8, asks of one received header block. nghttp2's own checks are off: these
/// are faster, since they reuse each name's token.
class FieldRules {
 public:
  /// Takes the next field. False if it makes the message malformed.
  [[nodiscard]] bool admit(mt_token token, std::string_view name, std::string_view value);

  // These judge the whole block.
  bool is_request(mortise::Headers headers, bool allow_connect) const;
  bool is_response(unsigned status) const;
  bool is_trailers() const;

  const mortise::BodyLength& length() const { return length_; }

 private:
  bool admit_pseudo(mt_token token, std::string_view value);
  bool is_first(mt_token token);

  uint64_t seen_ = 0;  ///< Tokens that may come only once.
  bool past_pseudo_ = false;
  mortise::BodyLength length_;
};

}  // namespace http2
