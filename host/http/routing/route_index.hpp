#pragma once

#include <deque>

#include "http/routing/route.hpp"
#include "io/string_map.hpp"

namespace mortise::http {

/// Finds the first of a virtual host's routes that matches, at a cost that does not grow with their
/// number.
///
/// Each route is filed in a tree under the text that its paths must start with. Where many share
/// that, they are filed further by the value of a header, or matched as one set of regexes. The
/// index only rules routes out: those that are left are still matched in full.
class RouteIndex {
 public:
  /// `routes` must outlive it.
  explicit RouteIndex(const std::deque<Route>& routes);
  RouteIndex(const RouteIndex&) = delete;
  RouteIndex& operator=(const RouteIndex&) = delete;
  ~RouteIndex();

  /// Null if none matches.
  const Route* match(const RouteQuestion& question) const;

 private:
  struct Bucket;
  struct Node;
  struct Search;

  Node& node_for(std::string_view prefix);
  void refine(Node& node) const;
  void refine(Bucket& bucket) const;

  std::vector<const Route*> routes_;
  std::unique_ptr<Node> root_;  ///< Null if there are so few routes that trying each is quicker.
};

}  // namespace mortise::http
