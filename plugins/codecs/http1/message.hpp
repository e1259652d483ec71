// The terms that reading and writing share.
#pragma once

#include <string_view>

namespace http1 {

constexpr std::string_view kLineEnd = "\r\n";

/// How the end of a body is marked. A tunnel's bytes also last until the close.
enum class Framing { kNoBody, kLength, kChunked, kUntilClose };

/// What is wrong with a received message, and the status that a server answers it with.
struct Fault {
  unsigned status;
  std::string_view details;
};

/// Null if nothing is wrong.
using Verdict = const Fault*;

// The details are Envoy's where it has a word for the case.
inline constexpr Fault kMalformed{400, "http1.codec_error"};

inline constexpr Fault kBadTarget{400, "http1.invalid_url"};
inline constexpr Fault kFragmentInTarget{400, "path_normalization_failed"};
inline constexpr Fault kBadHost{400, "http.invalid_authority"};
inline constexpr Fault kMissingHost{400, "missing_host_header"};
inline constexpr Fault kBadLength{400, "http1.invalid_content_length"};
inline constexpr Fault kBadChunk{400, "http1.invalid_chunk"};
inline constexpr Fault kLengthAndChunked{400, "http1.content_length_and_chunked_not_allowed"};
inline constexpr Fault kCodingNotAllowed{400, "http1.transfer_encoding_not_allowed"};
inline constexpr Fault kLengthNotAllowed{400, "http1.content_length_not_allowed"};
inline constexpr Fault kBodyNotAllowed{400, "http1.body_disallowed"};
inline constexpr Fault kUnexpectedUpgrade{400, "http1.unexpected_upgrade"};
inline constexpr Fault kTooManyInterim{400, "http1.too_many_interim_responses"};
inline constexpr Fault kAbsoluteUrlRefused{404, "absolute_path_rejected"};
inline constexpr Fault kLowVersion{426, "low_version"};
inline constexpr Fault kHeadersTooLarge{431, "http1.headers_too_large"};
inline constexpr Fault kTooManyHeaders{431, "http1.too_many_headers"};
inline constexpr Fault kUnknownCoding{501, "http1.invalid_transfer_encoding"};

}  // namespace http1
