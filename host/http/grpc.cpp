#include "http/grpc.hpp"

#include <Poco/String.h>

#include <cmath>
#include "mortise/headers.hpp"

namespace mortise::http {

bool is_grpc(mt_headers* request) {
  const std::string_view type = request ? Headers(request)[MT_TOKEN_CONTENT_TYPE] : "";
  return type == "application/grpc" || type.starts_with("application/grpc+");
}

unsigned grpc_status_for(unsigned http_status) {
  switch (http_status) {
    case 400:
      return 13;
    case 401:
      return 16;
    case 403:
      return 7;
    case 404:
      return 12;
    case 429:
    case 502:
    case 503:
    case 504:
      return 14;
    default:
      return 2;
  }
}

unsigned grpc_status_of(const StreamInfo& info) {
  for (mt_headers* headers : {info.response_trailers, info.response}) {
    if (headers == nullptr) continue;
    if (const auto status = parse_number<unsigned>(Headers(headers)[MT_TOKEN_GRPC_STATUS]))
      return *status;
  }
  return grpc_status_for(info.status);
}

std::string grpc_status_name(unsigned status, bool snake_case) {
  static constexpr std::array<std::string_view, 17> kNames{"OK",
                                                           "Canceled",
                                                           "Unknown",
                                                           "Invalid Argument",
                                                           "Deadline Exceeded",
                                                           "Not Found",
                                                           "Already Exists",
                                                           "Permission Denied",
                                                           "Resource Exhausted",
                                                           "Failed Precondition",
                                                           "Aborted",
                                                           "Out Of Range",
                                                           "Unimplemented",
                                                           "Internal",
                                                           "Unavailable",
                                                           "Data Loss",
                                                           "Unauthenticated"};
  if (status >= kNames.size()) return std::to_string(status);
  const std::string words(kNames[status]);
  if (!snake_case) return Poco::replace(words, " ", "");
  return status == 1 ? "CANCELLED" : Poco::toUpper(Poco::replace(words, " ", "_"));
}

std::string grpc_message(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~' && byte != '%') {
      encoded += c;
    } else {
      encoded += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return encoded;
}

std::optional<io::Millis> parse_grpc_timeout(std::string_view text) {
  constexpr std::string_view kUnits = "HMSmun";
  constexpr std::array<double, 6> kMillis{3'600'000, 60'000, 1000, 1, 1e-3, 1e-6};
  if (text.size() < 2 || text.size() > 9) return std::nullopt;
  const size_t unit = kUnits.find(text.back());
  const auto amount = parse_number<uint32_t>(text.substr(0, text.size() - 1));
  if (unit == std::string_view::npos || !amount) return std::nullopt;
  return static_cast<io::Millis>(std::ceil(*amount * kMillis[unit]));
}

}  // namespace mortise::http
