#include "http/routing/uri_template.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "io/text.hpp"
#include "mortise/text.hpp"

namespace mortise::http {
namespace {

constexpr size_t kMostVariables = 9;  // As many as a substitution can name.

config::Node typed_field(const config::Node& policy, std::string_view type,
                         std::string_view field) {
  policy["name"];
  policy["typed_config"].expect_type(type);
  return policy["typed_config"][field];
}

}  // namespace

UriTemplate::UriTemplate(const config::Node& policy)
    : place_(typed_field(policy,
                         "envoy.extensions.path.match.uri_template.v3.UriTemplateMatchConfig",
                         "path_template")) {
  const std::string text = place_.string();
  if (!text.starts_with('/')) place_.fail("must start with a slash");
  for (std::string_view rest = text; !rest.empty();) {
    const bool has_variable = rest.find('{') != std::string_view::npos;
    add_globs(take_until(rest, '{'));
    if (!has_variable) break;
    if (rest.find('}') == std::string_view::npos) place_.fail("a { is not closed");
    std::string_view glob = take_until(rest, '}');
    const std::string name(take_until(glob, '='));
    if (!RE2::FullMatch(name, "[a-zA-Z][a-zA-Z0-9_]*"))
      place_.fail(io::quote(name) + " is not a valid name for a variable");
    if (std::ranges::count(variables_, name) != 0) place_.fail(io::quote(name) + " is used twice");
    if (variables_.size() == kMostVariables) place_.fail("has more than 9 variables");
    variables_.push_back(name);
    pattern_ += '(';
    add_globs(glob.empty() ? "*" : glob);
    pattern_ += ')';
  }
}

void UriTemplate::add_globs(std::string_view text) {
  while (!text.empty()) {
    if (text.front() != '*') {
      const std::string_view literal = text.substr(0, text.find('*'));
      if (literal.find_first_of("{}") != std::string_view::npos) place_.fail("has a stray brace");
      pattern_ += RE2::QuoteMeta(literal);
      text.remove_prefix(literal.size());
      continue;
    }
    if (has_double_star_) place_.fail("no wildcard can follow **");
    has_double_star_ = text.starts_with("**");
    pattern_ += has_double_star_ ? ".*" : "[^/]+";
    text.remove_prefix(has_double_star_ ? 2 : 1);
  }
}

config::RegexRewrite UriTemplate::rewrite(const config::Node& policy) const {
  const config::Node place =
      typed_field(policy, "envoy.extensions.path.rewrite.uri_template.v3.UriTemplateRewriteConfig",
                  "path_template_rewrite");
  const std::string text = place.string();
  if (!text.starts_with('/') || text.find('\\') != std::string::npos)
    place.fail("must start with a slash, and have no backslash");
  std::string substitution;
  for (std::string_view rest = text; !rest.empty();) {
    substitution += take_until(rest, '{');
    if (rest.empty()) break;
    const std::string_view name = take_until(rest, '}');
    const auto found = std::ranges::find(variables_, name);
    if (found == variables_.end())
      place.fail(io::concat("the match has no variable ", io::quote(name),
                            io::suggestion(name, variables_)));
    substitution += io::concat('\\', found - variables_.begin() + 1);
  }
  return {config::Regex(io::concat('^', pattern_, '$'), place_), substitution};
}

}  // namespace mortise::http
