#include "internal_redirect.hpp"

#include <algorithm>

#include "copies.hpp"

namespace router {
namespace {

using mortise::Config;
using mortise::Headers;
using mortise::services;
using mortise::Stream;
using mortise::view;

struct Location {
  bool secure;
  std::string_view authority;
  std::string path;
};

/// Only an absolute http or https URL will do. It loses its user and its fragment.
std::optional<Location> parse_location(std::string_view url) {
  if (std::ranges::any_of(url, [](unsigned char c) { return c <= ' ' || c == 0x7f; }))
    return std::nullopt;
  url = mortise::take_until(url, '#');
  const mt_str scheme = mortise::str(mortise::take_until(url, ':'));
  const bool secure = mt_equal_lower(scheme, mortise::str("https"));
  if ((!secure && !mt_equal_lower(scheme, mortise::str("http"))) || !url.starts_with("//"))
    return std::nullopt;
  url.remove_prefix(2);

  std::string_view authority = url.substr(0, url.find_first_of("/?"));
  std::string path(url.substr(authority.size()));
  if (!path.starts_with('/')) path.insert(0, 1, '/');
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos)
    authority.remove_prefix(at + 1);
  if (authority.empty()) return std::nullopt;
  return Location{secure, authority, std::move(path)};
}

/// Makes the stream's route the one that `request` matches, and leaves its headers as they were.
const mt_route* match_as(const Stream& stream, Headers request) {
  mt_headers& own = *stream.request_headers().raw();
  std::swap(own, *request.raw());
  services.route->rematch(stream.raw());
  const mt_route* route = services.route->route(stream.raw());
  std::swap(own, *request.raw());
  return route;
}

Headers redirected(Headers request, const Location& location, bool was_secure) {
  const Headers next = copy_headers(request, request.raw()->arena);
  next.set("x-envoy-original-url", std::string(was_secure ? "https://" : "http://")
                                       .append(request[MT_TOKEN_AUTHORITY])
                                       .append(request[MT_TOKEN_PATH]));
  next.set(MT_TOKEN_SCHEME, location.secure ? "https" : "http");
  next.set(MT_TOKEN_AUTHORITY, location.authority);
  next.set(MT_TOKEN_PATH, location.path);
  return next;
}

bool refuse(const mortise::Counter& reason) {
  reason.add();
  return false;
}

}  // namespace

std::unique_ptr<const RedirectPolicy> RedirectPolicy::read(Config action) {
  // As in Envoy, the policy overrides the two deprecated fields.
  const bool handles = action["internal_redirect_action"].string() == "HANDLE_INTERNAL_REDIRECT";
  const int64_t deprecated_most = action["max_internal_redirects"].integer(1);
  const Config config = action["internal_redirect_policy"];
  if (!config && !handles) return nullptr;

  auto policy = std::make_unique<RedirectPolicy>();
  policy->most_redirects_ = config ? config["max_internal_redirects"].integer(1) : deprecated_most;
  policy->crosses_schemes_ = config["allow_cross_scheme_redirect"].boolean();
  for (const Config status : config["redirect_response_codes"].items())
    policy->statuses_.push_back(status.integer());
  if (policy->statuses_.empty()) policy->statuses_.push_back(302);
  for (const Config header : config["response_headers_to_copy"].items()) {
    const std::string& name = policy->copied_headers_.emplace_back(header.string());
    if (name.starts_with(':') || mt_equal_lower(mortise::str(name), mortise::str("host")))
      header.reject("a pseudo-header or host cannot be copied");
  }
  for (const Config predicate : config["predicates"].items()) policy->add_predicate(predicate);
  return policy;
}

void RedirectPolicy::add_predicate(Config predicate) {
  predicate["name"].ignore();
  const Config typed = predicate["typed_config"];
  const std::string type = typed.type();
  if (type.ends_with(".PreviousRoutesConfig")) {
    refuses_repeats_ = true;
  } else if (type.ends_with(".SafeCrossSchemeConfig")) {
    keeps_plain_from_secure_ = true;
  } else if (type.ends_with(".AllowListedRoutesConfig")) {
    std::vector<std::string>& names = allowed_routes_.emplace_back();
    for (const Config name : typed["allowed_route_names"].items()) names.push_back(name.string());
  } else {
    predicate.reject("expected previous_routes, safe_cross_scheme or allow_listed_routes");
  }
}

bool RedirectPolicy::covers(unsigned status) const {
  const bool is_redirect = (status >= 301 && status <= 303) || status == 307 || status == 308;
  return is_redirect && std::ranges::count(statuses_, status) != 0;
}

bool RedirectPolicy::follow(const Stream& stream, Headers matched, mt_buffer* body,
                            Headers response, const RedirectStats& stats) const {
  if (!response.get(MT_TOKEN_LOCATION)) return false;
  const std::optional<Location> location = parse_location(response[MT_TOKEN_LOCATION]);
  if (!location) return refuse(stats.bad_location);
  const bool secure = stream.info().secure && matched[MT_TOKEN_SCHEME] != "http";
  if (!crosses_schemes_ && secure != location->secure) return refuse(stats.unsafe_scheme);
  if (stream.info().restarts >= most_redirects_) return refuse(stats.too_many);
  if (keeps_plain_from_secure_ && !secure && location->secure) return refuse(stats.predicate);

  const Headers next = redirected(stream.request_headers(), *location, secure);
  copy_listed_headers(response, next);
  const std::optional<Headers> trailers = stream.trailers(MT_REQUEST);
  mt_part request{next.raw(), body, trailers ? trailers->raw() : nullptr, true};
  if (const std::string_view method = next[MT_TOKEN_METHOD];
      response.status() == 303 && method != "GET" && method != "HEAD") {
    next.set(MT_TOKEN_METHOD, "GET");
    next.remove(MT_TOKEN_CONTENT_LENGTH);
    request = {.headers = next.raw(), .end = true};
  }

  const std::string_view from = view(services.route->route(stream.raw())->name);
  const mt_route* target = match_as(stream, next);
  if (target == nullptr) {
    stats.no_route.add();
  } else if (!admits(stream, from, view(target->name))) {
    stats.predicate.add();
  } else if (services.stream->restart(stream.raw(), &request)) {
    return true;
  }
  match_as(stream, matched);
  return false;
}

bool RedirectPolicy::admits(const Stream& stream, std::string_view from,
                            std::string_view to) const {
  const auto lists_target = [&](const auto& names) { return std::ranges::count(names, to) != 0; };
  if (!std::ranges::all_of(allowed_routes_, lists_target)) return false;
  if (!refuses_repeats_) return true;
  // Metadata is what outlasts a restart.
  const std::string space = std::string("envoy.internal_redirect.previous_routes.").append(from);
  if (stream.metadata(space, to)) return false;
  stream.set_metadata(space, to, "visited");
  return true;
}

void RedirectPolicy::copy_listed_headers(Headers response, Headers request) const {
  for (const std::string& name : copied_headers_) {
    request.remove(name);
    for (const mt_header& header : response) {
      if (mt_equal_lower(mortise::str(name), header.name)) request.add(name, view(header.value));
    }
  }
}

}  // namespace router
