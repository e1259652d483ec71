#pragma once

#include <memory>
#include <string>
#include <vector>

#include <mortise/abi/load_balancer.h>

#include "net/codec.hpp"
#include "upstream/cluster_settings.hpp"

namespace mortise::upstream {

/// An endpoint's identity. Pools and counters hang on it, so they last as long as it is published.
struct Endpoint {
  net::Address address;
  std::string hostname;
  stats::Group stats{"", endpoint_stat_definitions()};
};

struct Member {
  std::shared_ptr<const Endpoint> endpoint;
  uint32_t weight;
};

/// The plugins that serve a cluster's requests. A codec that the cluster cannot need is null.
struct ClusterPlugins {
  const std::shared_ptr<const net::Codec>& codec(mt_protocol protocol) const {
    return protocol == MT_HTTP2 ? http2 : http1;
  }

  plugin::InstancePtr balancer;
  std::shared_ptr<const net::Codec> http1;
  std::shared_ptr<const net::Codec> http2;
};

/// A cluster at one moment, as workers see it: its endpoints, the balancer's table for them and the
/// balancer's code, in one immutable object. It is made and destroyed on the main thread.
class Snapshot {
 public:
  Snapshot(std::shared_ptr<const ClusterSettings> settings, ClusterPlugins plugins,
           std::vector<Member> members);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  /// [worker] The balancer's state for one worker. The snapshot must have members.
  void* create_cursor() const;

  const std::shared_ptr<const ClusterSettings> settings;
  const ClusterPlugins plugins;
  const std::vector<Member> members;
  const mt_load_balancer balancer;

 private:
  mt_endpoints endpoints() const { return {pointers_.data(), pointers_.size()}; }

  std::vector<mt_endpoint> views_;
  std::vector<const mt_endpoint*> pointers_;
  void* table_;
};

}  // namespace mortise::upstream
