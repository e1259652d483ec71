#include "config/string_matcher.hpp"

#include <algorithm>

#include <mortise/abi/headers.h>
#include <re2/re2.h>
#include <mortise/text.hpp>

#include "io/text.hpp"

namespace mortise::config {

Regex::Regex(const Node& matcher) : Regex(matcher["regex"].string(), matcher["regex"]) {
  matcher["google_re2"];  // RE2 is the only engine, so naming it changes nothing.
}

Regex::Regex(const std::string& pattern, const Node& place)
    : compiled_(std::make_shared<RE2>(pattern, RE2::Quiet)) {
  if (!compiled_->ok()) place.fail("invalid regex: " + compiled_->error());
}

RegexRewrite::RegexRewrite(const Node& rewrite)
    : regex_(rewrite["pattern"]), substitution_(rewrite["substitution"].string()) {
  std::string fault;
  if (!regex_.compiled().CheckRewriteString(substitution_, &fault))
    rewrite["substitution"].fail(fault);
}

std::string RegexRewrite::apply(std::string_view text) const {
  std::string result(text);
  RE2::GlobalReplace(&result, regex_.compiled(), substitution_);
  return result;
}

bool Regex::matches(std::string_view text) const { return RE2::FullMatch(text, *compiled_); }

StringMatcher::StringMatcher(Kind kind, std::string_view pattern, bool ignore_case)
    : kind_(kind),
      ignore_case_(ignore_case),
      pattern_(ignore_case ? io::to_lower(pattern) : pattern) {}

StringMatcher::StringMatcher(const Node& matcher) {
  const bool ignore_case = matcher["ignore_case"].boolean();
  if (const Node regex = matcher["safe_regex"]) *this = StringMatcher(Regex(regex));
  for (const auto& [name, kind] : {std::pair{"exact", Kind::exact},
                                   {"prefix", Kind::prefix},
                                   {"suffix", Kind::suffix},
                                   {"contains", Kind::contains}}) {
    if (const Node text = matcher[name]) *this = StringMatcher(kind, text.string(), ignore_case);
  }
}

bool StringMatcher::matches(std::string_view text) const {
  if (regex_) return regex_->matches(text);
  if (text.size() < pattern_.size()) return false;
  if (kind_ == Kind::contains) {
    if (!ignore_case_) return text.find(pattern_) != std::string_view::npos;
    return pattern_.empty() || !std::ranges::search(text, pattern_, {}, mt_lower).empty();
  }
  if (kind_ == Kind::prefix) text = text.substr(0, pattern_.size());
  if (kind_ == Kind::suffix) text = text.substr(text.size() - pattern_.size());
  return ignore_case_ ? mt_equal_lower(str(text), str(pattern_)) : text == pattern_;
}

}  // namespace mortise::config
