#include "http/routing/route_index.hpp"

#include <re2/set.h>

#include <algorithm>

namespace mortise::http {
namespace {

constexpr size_t kFewRoutes = 8;
constexpr size_t kRegexesPerSet = 2000;

using Numbers = std::vector<uint32_t>;  // Of routes, rising.

/// What every path that the matcher accepts starts with, in lower case.
std::string required_prefix(const config::StringMatcher& path) {
  if (path.regex() == nullptr) return io::to_lower(path.pattern());
  std::string least;
  std::string most;
  if (!path.regex()->compiled().PossibleMatchRange(&least, &most, 256)) return "";
  least.erase(std::ranges::mismatch(least, most).in1, least.end());
  return io::to_lower(least);
}

}  // namespace

struct RouteIndex::Bucket {
  struct Regexes {
    std::unique_ptr<RE2::Set> set;
    Numbers routes;  ///< In the set's order.
  };

  Numbers plain;
  std::map<std::string, io::StringMap<Numbers>> by_header;  ///< By its name, and then its value.
  std::vector<Regexes> by_regex;
};

struct RouteIndex::Node {
  std::string label;     ///< The text that leads here from the parent.
  std::string initials;  ///< The first character of each child's label.
  std::vector<std::unique_ptr<Node>> children;
  std::unique_ptr<Bucket> starting;  ///< The routes for paths that start with the text up to here.
  std::unique_ptr<Bucket> exact;     ///< And for the path that is that text.
};

struct RouteIndex::Search {
  void try_each(std::span<const uint32_t> numbers) {
    for (const uint32_t number : numbers) {
      if (number >= best) return;
      if (routes[number]->match().matches(question)) best = number;
    }
  }

  void try_regexes(const Bucket::Regexes& regexes) {
    if (regexes.routes.front() >= best) return;
    thread_local std::vector<int> found;
    RE2::Set::ErrorInfo error{};
    regexes.set->Match(question.path, &found, &error);
    if (error.kind != RE2::Set::kNoError) return try_each(regexes.routes);
    for (const int index : found) try_each({&regexes.routes[index], 1});
  }

  void try_bucket(const Bucket* bucket) {
    if (bucket == nullptr) return;
    try_each(bucket->plain);
    for (const Bucket::Regexes& regexes : bucket->by_regex) try_regexes(regexes);
    for (const auto& [name, by_value] : bucket->by_header) {
      for (const mt_header& header : Headers(question.info.request)) {
        const auto found =
            view(header.name) == name ? by_value.find(view(header.value)) : by_value.end();
        if (found != by_value.end()) try_each(found->second);
      }
    }
  }

  const std::vector<const Route*>& routes;
  const RouteQuestion& question;
  uint32_t best = UINT32_MAX;
};

RouteIndex::RouteIndex(const std::deque<Route>& routes) {
  for (const Route& route : routes) routes_.push_back(&route);
  if (routes_.size() <= kFewRoutes) return;

  root_ = std::make_unique<Node>();
  for (uint32_t number = 0; number < routes_.size(); ++number) {
    const config::StringMatcher& path = routes_[number]->match().path();
    Node& node = node_for(required_prefix(path));
    std::unique_ptr<Bucket>& bucket =
        path.kind() == config::StringMatcher::Kind::exact ? node.exact : node.starting;
    if (!bucket) bucket = std::make_unique<Bucket>();
    bucket->plain.push_back(number);
  }
  refine(*root_);
}

RouteIndex::~RouteIndex() = default;

RouteIndex::Node& RouteIndex::node_for(std::string_view prefix) {
  Node* node = root_.get();
  while (!prefix.empty()) {
    const size_t position = node->initials.find(prefix.front());
    if (position == std::string::npos) {
      node->initials += prefix.front();
      return *node->children.emplace_back(std::make_unique<Node>(Node{std::string(prefix)}));
    }
    std::unique_ptr<Node>& child = node->children[position];
    const size_t shared = std::ranges::mismatch(prefix, child->label).in1 - prefix.begin();
    if (shared < child->label.size()) {
      auto fork = std::make_unique<Node>(
          Node{child->label.substr(0, shared), child->label.substr(shared, 1)});
      child->label.erase(0, shared);
      fork->children.push_back(std::move(child));
      child = std::move(fork);
    }
    prefix.remove_prefix(shared);
    node = child.get();
  }
  return *node;
}

void RouteIndex::refine(Node& node) const {
  if (node.starting) refine(*node.starting);
  if (node.exact) refine(*node.exact);
  for (const auto& child : node.children) refine(*child);
}

void RouteIndex::refine(Bucket& bucket) const {
  if (bucket.plain.size() <= kFewRoutes) return;
  // A route is filed under whichever of its headers has the most different values here.
  std::map<std::string_view, std::set<std::string_view>> values;
  for (const uint32_t number : bucket.plain) {
    for (const HeaderMatcher& header : routes_[number]->match().headers()) {
      if (header.exact_value()) values[header.name()].insert(*header.exact_value());
    }
  }
  auto variety = [&](const HeaderMatcher& header) {
    return header.exact_value() ? values[header.name()].size() : 0;
  };

  for (const uint32_t number : std::exchange(bucket.plain, {})) {
    const RouteMatch& match = routes_[number]->match();
    const auto header = std::ranges::max_element(match.headers(), {}, variety);
    if (header != match.headers().end() && variety(*header) > 1) {
      bucket.by_header[header->name()][*header->exact_value()].push_back(number);
    } else if (const config::Regex* regex = match.path().regex()) {
      if (bucket.by_regex.empty() || bucket.by_regex.back().routes.size() == kRegexesPerSet) {
        RE2::Options options(RE2::Quiet);
        options.set_max_mem(int64_t{64} * 1024 * 1024);
        bucket.by_regex.push_back({std::make_unique<RE2::Set>(options, RE2::ANCHOR_BOTH)});
      }
      bucket.by_regex.back().set->Add(regex->compiled().pattern(), nullptr);
      bucket.by_regex.back().routes.push_back(number);
    } else {
      bucket.plain.push_back(number);
    }
  }
  // A set that is too large to compile leaves its routes to be tried one by one.
  std::erase_if(bucket.by_regex, [&](Bucket::Regexes& regexes) {
    if (regexes.set->Compile()) return false;
    bucket.plain.insert(bucket.plain.end(), regexes.routes.begin(), regexes.routes.end());
    return true;
  });
  std::ranges::sort(bucket.plain);
}

const Route* RouteIndex::match(const RouteQuestion& question) const {
  if (!root_) {
    const auto found = std::ranges::find_if(
        routes_, [&](const Route* route) { return route->match().matches(question); });
    return found == routes_.end() ? nullptr : *found;
  }
  Search search{routes_, question};
  std::string_view rest = question.path;
  for (const Node* node = root_.get();
       mt_equal_lower(str(rest.substr(0, node->label.size())), str(node->label));) {
    rest.remove_prefix(node->label.size());
    search.try_bucket(node->starting.get());
    if (rest.empty()) search.try_bucket(node->exact.get());
    const size_t position =
        rest.empty() ? std::string::npos : node->initials.find(mt_lower(rest.front()));
    if (position == std::string::npos) break;
    node = node->children[position].get();
  }
  return search.best < routes_.size() ? routes_[search.best] : nullptr;
}

}  // namespace mortise::http
