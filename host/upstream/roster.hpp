#pragma once

#include <forward_list>

#include "mortise/abi/cluster.h"
#include "upstream/endpoint.hpp"

namespace mortise::upstream {

/// A cluster's members, without their health. It is immutable.
class Roster {
 public:
  Roster() = default;
  Roster(std::vector<Member> all, const mt_assignment& policy);
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;

  /// The members as plugins see them.
  mt_endpoints endpoints() const { return {pointers_.data(), pointers_.size()}; }

  const std::vector<Member> members;
  const mt_assignment policy{};  ///< Without its endpoints.

 private:
  std::vector<mt_endpoint> views_;
  std::vector<const mt_endpoint*> pointers_;
};

/// The members that a plugin has published. Those that `known` has keep their Endpoint. TLS is left
/// for the caller to choose.
std::vector<Member> read_members(mt_endpoints published, const Roster& known,
                                 std::string_view cluster);

/// An envoy.config.endpoint.v3.ClusterLoadAssignment, as cluster plugins get it.
class Assignment : public mt_assignment {
 public:
  /// Throws config::Error.
  Assignment(const config::Node& assignment, bool allow_names);
  Assignment(const Assignment&) = delete;
  Assignment& operator=(const Assignment&) = delete;

 private:
  void read_policy(const config::Node& policy);
  void read_endpoint(const config::Node& entry, mt_endpoint shared, bool allow_names);
  mt_str keep(std::string text);
  const mt_metadata* keep_metadata(const config::Node& metadata);

  std::forward_list<std::string> strings_;
  std::vector<config::MetadataPtr> metadata_;
  std::vector<mt_endpoint> records_;
  std::vector<const mt_endpoint*> pointers_;
};

}  // namespace mortise::upstream
