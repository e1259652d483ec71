#pragma once

#include "admin/page.hpp"
#include "net/address.hpp"
#include "plugin/log_file.hpp"

namespace Poco::Net {
class HTTPRequest;
}

namespace mortise::admin {

/// The files that get a line for each admin request.
class RequestLog {
 public:
  RequestLog() = default;
  /// From an envoy.config.bootstrap.v3.Admin. Throws config::Error.
  explicit RequestLog(const config::Node& admin);

  /// [any]
  void write(const Poco::Net::HTTPRequest& request, const net::Address& peer,
             const Response& response) const;

 private:
  std::vector<std::shared_ptr<plugin::LogFile>> files_;
};

}  // namespace mortise::admin
