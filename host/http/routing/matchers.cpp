#include "http/routing/matchers.hpp"

#include <algorithm>

#include "http/grpc.hpp"
#include "http/query.hpp"
#include "http/routing/uri_template.hpp"
#include "io/text.hpp"

namespace mortise::http {
namespace {

using config::StringMatcher;
using Kind = StringMatcher::Kind;

}  // namespace

HeaderMatcher::HeaderMatcher(const config::Node& matcher)
    : name_(io::to_lower(matcher["name"].string())),
      wants_present_(matcher["present_match"].boolean(true)),
      invert_(matcher["invert_match"].boolean()),
      missing_is_empty_(matcher["treat_missing_header_as_empty"].boolean()) {
  if (name_ == "host") name_ = ":authority";
  if (const config::Node text = matcher["string_match"]) text_.emplace(text);
  if (const config::Node regex = matcher["safe_regex_match"]) text_.emplace(config::Regex(regex));
  if (const config::Node range = matcher["range_match"]) {
    range_ = {range["start"].integer(), range["end"].integer()};
  }
  for (const auto& [field, kind] : {std::pair{"exact_match", Kind::exact},
                                    {"prefix_match", Kind::prefix},
                                    {"suffix_match", Kind::suffix},
                                    {"contains_match", Kind::contains}}) {
    // An empty exact_match asks only that the header be there.
    if (const std::string text = matcher[field].string(); !text.empty()) text_.emplace(kind, text);
  }
}

bool HeaderMatcher::matches_value(std::string_view value) const {
  if (text_) return text_->matches(value);
  if (!range_) return wants_present_;
  if (value.starts_with('+')) value.remove_prefix(1);
  const std::optional<int64_t> number = parse_number<int64_t>(value);
  return number && *number >= range_->first && *number < range_->second;
}

const std::string* HeaderMatcher::exact_value() const {
  const bool is_exact = text_ && text_->kind() == Kind::exact && !text_->ignores_case() &&
                        !invert_ && !missing_is_empty_;
  return is_exact ? &text_->pattern() : nullptr;
}

bool HeaderMatcher::matches(Headers headers) const {
  bool present = false;
  for (const mt_header& header : headers) {
    if (view(header.name) != name_) continue;
    if (matches_value(view(header.value))) return !invert_;
    present = true;
  }
  if (present) return invert_;
  if (missing_is_empty_) return matches_value("") != invert_;
  return !text_ && !range_ && wants_present_ == invert_;
}

ParameterMatcher::ParameterMatcher(const config::Node& matcher)
    : name_(matcher["name"].string()), wants_present_(matcher["present_match"].boolean(true)) {
  if (const config::Node text = matcher["string_match"]) text_.emplace(text);
}

bool ParameterMatcher::matches(std::string_view query) const {
  const std::optional<std::string_view> value = find_parameter(query, name_);
  return value && text_ ? text_->matches(*value) : value.has_value() == wants_present_;
}

StringMatcher RouteMatch::read_path(const config::Node& match) {
  const bool ignore_case = !match["case_sensitive"].boolean(true);
  if (const config::Node regex = match["safe_regex"]) return StringMatcher(config::Regex(regex));
  if (const config::Node policy = match["path_match_policy"])
    return StringMatcher(UriTemplate(policy).regex());
  if (const config::Node path = match["path"]) return {Kind::exact, path.string(), ignore_case};
  return {Kind::prefix, match["path_separated_prefix"].string(match["prefix"].string()),
          ignore_case};
}

RouteMatch::RouteMatch(const config::Node& match)
    : path_(read_path(match)),
      separated_(static_cast<bool>(match["path_separated_prefix"])),
      connect_(static_cast<bool>(match["connect_matcher"])) {
  for (const config::Node& header : match["headers"].items()) headers_.emplace_back(header);
  for (const config::Node& item : match["query_parameters"].items())
    others().parameters.emplace_back(item);
  for (const config::Node& cookie : match["cookies"].items()) {
    others().cookies.push_back({cookie["name"].string(), StringMatcher(cookie["string_match"]),
                                cookie["invert_match"].boolean()});
  }
  if (const config::Node fraction = match["runtime_fraction"]) others().fraction.emplace(fraction);
  if (const config::Node wanted = match["tls_context"]["presented"])
    others().presented = wanted.boolean();
  if (const config::Node wanted = match["tls_context"]["validated"])
    others().validated = wanted.boolean();
  if (match["grpc"]) others().grpc = true;
}

RouteMatch::Others& RouteMatch::others() {
  if (!others_) others_ = std::make_unique<Others>();
  return *others_;
}

bool RouteMatch::Others::matches(const RouteQuestion& question) const {
  const StreamInfo& info = question.info;
  const net::TlsFacts* tls = info.connection->tls.get();
  if (presented && *presented != (tls && !tls->peer.empty())) return false;
  if (validated && *validated != (tls && tls->peer_verified)) return false;
  if ((grpc && !is_grpc(info.request)) || (fraction && !fraction->includes(info.dice())))
    return false;
  auto has_cookie = [&](const Cookie& cookie) {
    const std::optional<std::string_view> value = find_cookie(info.request, cookie.name);
    return (value && cookie.value.matches(*value)) != cookie.invert;
  };
  return std::ranges::all_of(cookies, has_cookie) &&
         std::ranges::all_of(parameters,
                             [&](const auto& item) { return item.matches(question.query); });
}

bool RouteMatch::matches(const RouteQuestion& question) const {
  const std::string_view path = question.path;
  if (connect_ ? Headers(question.info.request)[MT_TOKEN_METHOD] != "CONNECT"
               : path.empty() || !path_.matches(path))
    return false;
  const size_t matched = path_.pattern().size();
  if (separated_ && path.size() > matched && path[matched] != '/') return false;
  return std::ranges::all_of(
             headers_, [&](const auto& header) { return header.matches(question.info.request); }) &&
         (!others_ || others_->matches(question));
}

size_t RouteMatch::matched_size(std::string_view path) const {
  return path_.kind() == Kind::prefix ? std::min(path_.pattern().size(), path.size()) : path.size();
}

}  // namespace mortise::http
