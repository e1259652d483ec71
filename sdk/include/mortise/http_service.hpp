// Posting to an HTTP service that the config names.
#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "owner.hpp"

namespace mortise {

struct HttpService {
  HttpService() = default;

  /// From an envoy.config.core.v3.HttpService. Its URI may be a path alone.
  explicit HttpService(const Config& service)
      : cluster(service["http_uri"]["cluster"].string()),
        timeout(service["http_uri"]["timeout"].duration()),
        edits(
            services.header_edit->compile_lists(nullptr, service["request_headers_to_add"].raw())) {
    const std::string uri = service["http_uri"]["uri"].string();
    std::string_view rest = uri;
    const size_t scheme_end = rest.find("://");
    if (!rest.starts_with('/') && scheme_end != std::string_view::npos) {
      rest.remove_prefix(scheme_end + 3);
    }
    authority = take_until(rest, '/');
    path = "/" + std::string(rest);
  }

  /// Calls `on_done(const mt_call_result&)` as Owner::call does.
  template <typename Function>
  void post(Owner& owner, std::string_view content_type, std::string_view body,
            Function on_done) const {
    const Headers headers = owner.make_headers();
    headers.set(MT_TOKEN_METHOD, "POST");
    headers.set(MT_TOKEN_PATH, path);
    headers.set(MT_TOKEN_AUTHORITY, authority.empty() ? cluster : authority);
    headers.set(MT_TOKEN_CONTENT_TYPE, content_type);
    services.header_edit->apply(edits, owner.raw(), headers.raw());
    owner.call({cluster, headers, body, timeout}, std::move(on_done));
  }

  std::string cluster;
  std::string authority;  ///< Empty for the cluster's name.
  std::string path;
  std::chrono::milliseconds timeout = {};
  const mt_header_edits* edits = nullptr;
};

}  // namespace mortise
