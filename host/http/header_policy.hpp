#pragma once

#include <optional>
#include <string>

#include "http/client_cert.hpp"
#include "http/client_trust.hpp"
#include "http/local_reply.hpp"

namespace mortise::http {

/// What the connection manager does to every request before the filters, and to every response
/// after them.
class HeaderPolicy {
 public:
  /// The details of a refusal that HTTP/2 answers with a reset, as it does malformed requests.
  static constexpr std::string_view kUnderscore = "unexpected_underscore";

  /// From an HttpConnectionManager.
  explicit HeaderPolicy(const config::Node& manager);

  /// Returns the reply that the request gets instead of being routed, if it is to be refused.
  std::optional<LocalReply> admit_request(StreamInfo& info) const;

  void finish_response(const StreamInfo& info) const;

 private:
  // As the schema numbers them.
  enum class EscapedSlashes : uint8_t { by_default, keep, reject, redirect, unescape };
  enum class Underscores : uint8_t { allow, reject, drop };
  enum class ServerHeader : uint8_t { overwrite, add_if_absent, pass_through };

  std::optional<LocalReply> clean_path(const StreamInfo& info) const;
  void clean_host(const StreamInfo& info) const;
  bool clean_names(Headers request) const;

  ClientTrust trust_;
  ClientCertPolicy client_cert_;
  bool normalize_path_;
  bool merge_slashes_;
  EscapedSlashes escaped_slashes_;
  Underscores underscores_;
  bool strips_any_port_;
  bool strips_own_port_;
  bool strips_host_dot_;
  bool generate_request_id_;
  bool preserve_external_request_id_;
  bool echoes_request_id_;
  ServerHeader server_header_;
  std::string server_name_;
  std::string via_;
  std::string scheme_;
};

}  // namespace mortise::http
