#pragma once

#include <optional>
#include <string>

#include "http/client_trust.hpp"
#include "http/local_reply.hpp"

namespace mortise::http {

/// What the connection manager does to every request before the filters, and to every response
/// after them.
class HeaderPolicy {
 public:
  /// From an HttpConnectionManager.
  explicit HeaderPolicy(const config::Node& manager);

  /// Returns the reply that the request gets instead of being routed, if it is to be refused.
  std::optional<LocalReply> admit_request(StreamInfo& info) const;

  void finish_response(Headers response) const;

 private:
  std::optional<LocalReply> clean_path(Headers request) const;

  ClientTrust trust_;
  bool normalize_path_;
  bool merge_slashes_;
  bool generate_request_id_;
  bool preserve_external_request_id_;
  std::string server_name_;
};

}  // namespace mortise::http
