#pragma once

#include <string>

#include <mortise/codec.hpp>

namespace http1 {

/// Envoy's Http1ProtocolOptions.
struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : enable_trailers(setup.config["enable_trailers"].boolean()),
        accept_http_10(setup.config["accept_http_10"].boolean()),
        allow_absolute_url(setup.config["allow_absolute_url"].boolean(true)),
        proper_case(setup.config["header_key_format"]["proper_case_words"]) {
    const mortise::Config host = setup.config["default_host_for_http_10"];
    default_host = host.string();
    if (!default_host.empty() && !mortise::kAuthorityCharacters.spells(default_host)) {
      host.reject("must be a host name or address, with an optional port");
    }
  }

  bool enable_trailers;
  bool accept_http_10;
  bool allow_absolute_url;
  bool proper_case;
  std::string default_host;  ///< For HTTP/1.0 requests that name none.
};

}  // namespace http1
