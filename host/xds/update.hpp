// What a response says, in one form for every transport.
#pragma once

#include "io/timer_wheel.hpp"
#include "xds/types.hpp"

namespace mortise::xds {

struct Offer {
  std::string name;  ///< Empty if only the resource itself tells.
  std::string version;
  io::Millis ttl = 0;
  /// It carries no resource, and only renews the time to live.
  bool is_heartbeat = false;
  /// The serialized resource or, if it came as text, its JSON. Equal content means an equal
  /// resource.
  std::string content;
  bool is_text = false;
  std::shared_ptr<const config::Value> tree;  ///< Null until it is needed, unless it came as text.
};

struct Update {
  std::string version;
  std::vector<Offer> offers;
  std::vector<std::string> removed;
  bool is_delta = false;
};

inline constexpr std::string_view kResponseType = "envoy.service.discovery.v3.DiscoveryResponse";
inline constexpr std::string_view kDeltaResponseType =
    "envoy.service.discovery.v3.DeltaDiscoveryResponse";

/// From either kind of response, parsed or else decoded with its Anys packed. Throws config::Error.
Update read_update(const config::Node& response, const Type& type);

}  // namespace mortise::xds
