#pragma once

#include "config/string_matcher.hpp"
#include "http/observe/stream_info.hpp"

namespace mortise::http {

/// A route's `hash_policy`. It gives the numbers that Envoy gives, so that a mixed fleet agrees.
class HashPolicy {
 public:
  struct Result {
    std::optional<uint64_t> hash;
    std::string_view set_cookie;  ///< For the response, if a cookie had to be made up.
  };

  explicit HashPolicy(const config::Node& list);

  bool empty() const { return rules_.empty(); }
  Result evaluate(const StreamInfo& info) const;

 private:
  struct Rule {
    enum class Source : uint8_t { header, cookie, address, parameter, nothing };

    Source source = Source::nothing;
    std::string name;
    std::optional<config::RegexRewrite> rewrite;
    std::optional<std::string> cookie_attributes;  ///< None unless a missing cookie is made up.
    bool terminal = false;
  };

  static Rule read_rule(const config::Node& policy);
  static std::optional<uint64_t> hash_header(const Rule& rule, const StreamInfo& info);
  static std::optional<uint64_t> hash_cookie(const Rule& rule, const StreamInfo& info,
                                             Result& result);

  std::vector<Rule> rules_;
};

}  // namespace mortise::http
