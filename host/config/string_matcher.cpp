#include "config/string_matcher.hpp"

#include <algorithm>

#include <mortise/abi/headers.h>
#include <re2/re2.h>
#include <mortise/text.hpp>

#include "io/text.hpp"

namespace mortise::config {

Regex::Regex(const Node& matcher) {
  matcher["google_re2"];  // RE2 is the only engine, so naming it changes nothing.
  const Node pattern = matcher["regex"];
  compiled_ = std::make_shared<RE2>(pattern.string(), RE2::Quiet);
  if (!compiled_->ok()) pattern.fail("invalid regex: " + compiled_->error());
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
