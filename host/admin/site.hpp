#pragma once

#include "admin/access.hpp"
#include "admin/request_log.hpp"

namespace mortise::admin {

/// Finds the page for a request, and checks that the caller may use it.
class Site {
 public:
  Site(Pages pages, Access access, RequestLog log)
      : pages_(std::move(pages)), access_(std::move(access)), log_(std::move(log)) {}

  Response answer(const Poco::Net::HTTPRequest& request, const net::Address& peer) const;

 private:
  Response find_and_serve(const Poco::Net::HTTPRequest& request, const net::Address& peer) const;
  std::string help() const;

  Pages pages_;
  Access access_;
  RequestLog log_;
};

}  // namespace mortise::admin
