#pragma once

#include "xds/channel.hpp"

namespace mortise::xds {

/// The proxy's channels. Subscribers to the same type from the same server share one. It must
/// outlive them.
class Client final : public config::Sources {
 public:
  /// Contacts nobody until something subscribes. Throws config::Error.
  Client(const config::Node& bootstrap, upstream::ClusterManager& clusters);

  /// Throws config::Error.
  Server read_server(const config::Node& api_config_source) const {
    return {api_config_source, node_, clusters_};
  }

  Holdings holdings(config::ResourceType type) const;

 private:
  class Source;

  config::SourcePtr read_source(const config::Node& source) override;
  config::Node find_secret(const config::Node& name) const override;
  std::shared_ptr<Channel> channel(const std::string& key,
                                   const std::function<std::unique_ptr<Channel>()>& open);
  void close_unused();

  upstream::ClusterManager& clusters_;
  Json node_;
  std::shared_ptr<const Server> aggregated_;  ///< Or null.
  std::map<std::string, config::Node> secrets_;
  std::map<std::string, std::shared_ptr<Channel>> channels_;
  io::Task sweep_task_{io::Callback::to<&Client::close_unused>(this)};
};

}  // namespace mortise::xds
