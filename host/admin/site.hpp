#pragma once

#include "admin/access.hpp"
#include "admin/page.hpp"

namespace mortise::admin {

/// Finds the page for a request, and checks that the caller may use it.
class Site {
 public:
  Site(Pages pages, Access access) : pages_(std::move(pages)), access_(std::move(access)) {}

  Response answer(const Poco::Net::HTTPRequest& request, const net::Address& peer) const;

 private:
  std::string help() const;

  Pages pages_;
  Access access_;
};

}  // namespace mortise::admin
