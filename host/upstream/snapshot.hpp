#pragma once

#include "net/codec.hpp"
#include "upstream/cluster_settings.hpp"
#include "upstream/selector.hpp"

namespace mortise::upstream {

/// A codec that the cluster cannot need is null.
struct Codecs {
  std::shared_ptr<const net::Codec> http1;
  std::shared_ptr<const net::Codec> http2;
};

/// The plugins that serve a cluster's requests.
struct ClusterPlugins {
  plugin::InstancePtr type;
  Balancing balancing;
  Codecs codecs;
};

/// A cluster at one moment, as workers see it: its members and their health, the balancer's tables
/// and the balancer's code, in one immutable object. It is made and destroyed on the main thread.
class Snapshot {
 public:
  struct Parts {
    std::shared_ptr<const ClusterSettings> settings;
    std::shared_ptr<const ClusterPlugins> plugins;
    std::shared_ptr<const Roster> roster;
    std::vector<Standing> standings;             ///< One for each member.
    std::shared_ptr<const net::TlsContext> tls;  ///< For addresses that are not members.
  };

  /// `local_zones` may be null.
  Snapshot(Parts all, const LocalZones* local_zones);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  const Selector& whole() const { return selectors_.front(); }
  /// The selector to try after `misses` others had no endpoint, or null.
  const Selector* selector(const mt_pick_request& request, uint32_t misses) const;
  size_t group_count() const { return groups_.size(); }

  const Parts parts;

 private:
  std::vector<std::unique_ptr<Group>> groups_;
  std::vector<Selector> selectors_;  ///< The whole cluster, and then each subset.
  void* partition_ = nullptr;
};

}  // namespace mortise::upstream
