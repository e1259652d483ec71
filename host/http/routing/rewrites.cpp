#include "http/routing/rewrites.hpp"

#include "http/query.hpp"
#include "http/routing/uri_template.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

std::string_view path_of(std::string_view target) { return target.substr(0, target.find('?')); }

constexpr std::array<unsigned, 5> kRedirectStatuses{301, 302, 303, 307, 308};

}  // namespace

PathRewrite::PathRewrite(const config::Node& action, const config::Node& match)
    : prefix_(action["prefix_rewrite"].string()) {
  int count = prefix_.empty() ? 0 : 1;
  if (const config::Node rewrite = action["regex_rewrite"]) {
    regex_.emplace(rewrite);
    ++count;
  }
  if (const config::Node policy = action["path_rewrite_policy"]) {
    if (!match["path_match_policy"]) policy.fail("needs a match with a path_match_policy");
    regex_ = UriTemplate(match["path_match_policy"]).rewrite(policy);
    ++count;
  }
  if (const config::Node text = action["path_rewrite"]) {
    format_.emplace(text);
    ++count;
  }
  if (count > 1)
    action.fail(
        "can have only one of prefix_rewrite, regex_rewrite, path_rewrite_policy and path_rewrite");
}

std::string_view PathRewrite::apply(const StreamInfo& info, const RouteMatch& match) const {
  const std::string_view target = Headers(info.request)[MT_TOKEN_PATH];
  const std::string_view path = path_of(target);
  if (!prefix_.empty()) return info.arena->join({prefix_, target.substr(match.matched_size(path))});
  const std::string_view query = target.substr(path.size());
  if (regex_) return info.arena->join({regex_->apply(path), query});
  const std::string_view spelt = format_ ? format_->expand(info) : "";
  return spelt.empty() ? target : info.arena->join({spelt, query});
}

HostRewrite::HostRewrite(const config::Node& action)
    : uses_endpoint_name(action["auto_host_rewrite"].boolean()),
      literal_(action["host_rewrite_literal"].string()),
      appends_forwarded_host_(action["append_x_forwarded_host"].boolean()) {
  if (const config::Node rewrite = action["host_rewrite_path_regex"]) regex_.emplace(rewrite);
  if (const config::Node text = action["host_rewrite"]) format_.emplace(text);
  if (const config::Node name = action["host_rewrite_header"])
    format_.emplace(io::concat("%REQ(", name.string(), ")%"), name);
}

std::string_view HostRewrite::find(const StreamInfo& info) const {
  if (regex_) return info.arena->copy(regex_->apply(path_of(Headers(info.request)[MT_TOKEN_PATH])));
  return format_ ? format_->expand(info) : literal_;
}

void HostRewrite::replace(Headers request, std::string_view host, bool tell_original) const {
  const std::string_view original = request[MT_TOKEN_AUTHORITY];
  if (host.empty() || !request.set(MT_TOKEN_AUTHORITY, host)) return;
  if (tell_original) request.set("x-envoy-original-host", original);
  const std::string_view list = request[MT_TOKEN_X_FORWARDED_HOST];
  if (appends_forwarded_host_ && trim(list.substr(list.rfind(',') + 1)) != original)
    append_to_list(request, MT_TOKEN_X_FORWARDED_HOST, original);
}

Redirect::Redirect(const config::Node& action, const config::Node& match)
    : status(kRedirectStatuses.at(action["response_code"].integer())),
      scheme_(action["https_redirect"].boolean() ? "https" : action["scheme_redirect"].string()),
      host_(action["host_redirect"].string()),
      port_(action["port_redirect"] ? io::concat(':', action["port_redirect"].integer()) : ""),
      path_(action["path_redirect"].string()),
      rewrite_(action, match),
      strips_query_(action["strip_query"].boolean()) {}

std::string_view Redirect::authority(Headers request, std::string_view scheme) const {
  if (!host_.empty()) return host_;
  const auto [host, port] = split_port(request[MT_TOKEN_AUTHORITY]);
  // The usual port of the scheme that is being left would be wrong for the new one.
  const std::string_view old_scheme = request[MT_TOKEN_X_FORWARDED_PROTO];
  const bool is_stale = scheme != old_scheme && port == (old_scheme == "https" ? "443" : "80");
  return is_stale || !port_.empty() ? host : request[MT_TOKEN_AUTHORITY];
}

std::string_view Redirect::target(const StreamInfo& info, const RouteMatch& match) const {
  if (path_.find('?') != std::string::npos) return path_;
  std::string_view target = rewrite_.apply(info, match);
  if (!path_.empty()) target = info.arena->join({path_, target.substr(path_of(target).size())});
  return strips_query_ ? path_of(target) : target;
}

std::string_view Redirect::location(const StreamInfo& info, const RouteMatch& match) const {
  const Headers request = info.request;
  const std::string_view scheme = scheme_.empty() ? request[MT_TOKEN_X_FORWARDED_PROTO] : scheme_;
  const std::string_view path = target(info, match);
  return info.arena->join(
      {scheme, "://", authority(request, scheme), port_, path.starts_with('/') ? "" : "/", path});
}

}  // namespace mortise::http
