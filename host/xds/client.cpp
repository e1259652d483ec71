#include "xds/client.hpp"

#include <filesystem>

#include "config/environment.hpp"

namespace mortise::xds {
namespace {

Json describe_node(const config::Node& given) {
  const config::Environment& environment = config::environment;
  Json node = given ? Json::parse(given.signature()) : Json::object();
  if (!environment.node_id.empty()) node["id"] = environment.node_id;
  if (!environment.node_cluster.empty()) node["cluster"] = environment.node_cluster;
  if (!environment.zone.empty()) node["locality"]["zone"] = environment.zone;
  node["user_agent_name"] = "mortise";
  node.erase("user_agent_build_version");
  node["user_agent_version"] = MORTISE_VERSION;
  node["client_features"].push_back("xds.config.supports-resource-ttl");
  node["client_features"].push_back("envoy.lrs.supports_send_all_clusters");
  return node;
}

}  // namespace

class Client::Source final : public config::Source {
 public:
  Source(Client& client, const config::Node& source) : client_(client) {
    if (const config::Node timeout = source["initial_fetch_timeout"])
      timeout_ = timeout.milliseconds();
    if (const config::Node version = source["resource_api_version"]; version.string() == "V2")
      version.fail("only V3 is supported");

    if (const config::Node api = source["api_config_source"]) {
      server_ = std::make_shared<Server>(client.read_server(api));
      key_ = api.signature();
    } else if (source["ads"]) {
      if (!client.aggregated_)
        source["ads"].fail("needs dynamic_resources.ads_config in the bootstrap");
      server_ = client.aggregated_;
    } else {
      const config::Node file = source["path_config_source"];
      file["watched_directory"].accept();  // The file itself is watched, through any links.
      const config::Node path = file ? file["path"] : source["path"];
      if (!path) source.fail("needs api_config_source, ads or path_config_source");
      key_ = path.string();
      if (!std::filesystem::exists(key_)) path.fail("there is no file " + io::quote(key_));
    }
  }

  std::unique_ptr<config::Subscription> subscribe(config::Interest interest) const override {
    const Type& type = type_of(interest.type);
    const bool carries_all = server_ && server_->is_aggregated;
    const std::shared_ptr<Channel> channel =
        client_.channel(io::concat(carries_all ? "" : type.noun, ' ', key_), [&] {
          if (!server_) return open_file_channel(key_, type);
          if (server_->protocol == Server::Protocol::rest) return open_rest_channel(*server_, type);
          return open_grpc_channel(*server_, carries_all ? nullptr : &type);
        });
    // The watch holds the channel, which closes in a later task if that was the last hold.
    const std::shared_ptr<Feed> feed(&channel->feed(type), [channel, &client = client_](Feed*) {
      client.sweep_task_.schedule_last();
    });
    return std::make_unique<Watch>(feed, std::move(interest), timeout_);
  }

 private:
  Client& client_;
  std::shared_ptr<const Server> server_;  ///< Null for a file.
  std::string key_;  ///< The server's config, or the file's path. It is empty for `ads`.
  std::optional<io::Millis> timeout_;
};

Client::Client(const config::Node& bootstrap, upstream::ClusterManager& clusters)
    : clusters_(clusters), node_(describe_node(bootstrap["node"])) {
  for (const config::Node& secret : bootstrap["static_resources"]["secrets"].items()) {
    if (!secrets_.emplace(secret["name"].string(), secret).second)
      secret["name"].fail("an earlier secret has this name");
    secret.accept();  // What uses it checks a copy.
  }
  if (const config::Node ads = bootstrap["dynamic_resources"]["ads_config"]) {
    Server server = read_server(ads);
    if (server.protocol == Server::Protocol::rest)
      ads["api_type"].fail("must be GRPC or DELTA_GRPC");
    server.is_aggregated = true;
    aggregated_ = std::make_shared<Server>(server);
  }
}

config::SourcePtr Client::read_source(const config::Node& source) {
  return std::make_shared<Source>(*this, source);
}

config::Node Client::find_secret(const config::Node& name) const {
  const auto found = secrets_.find(name.string());
  if (found == secrets_.end())
    name.fail(io::concat("static_resources has no secret named ", io::quote(name.string()),
                         ", and there is no sds_config"));
  return found->second;
}

std::shared_ptr<Channel> Client::channel(const std::string& key,
                                         const std::function<std::unique_ptr<Channel>()>& open) {
  std::shared_ptr<Channel>& channel = channels_[key];
  if (!channel) channel = open();
  return channel;
}

void Client::close_unused() {
  std::erase_if(channels_, [](const auto& named) { return named.second.use_count() == 1; });
}

Holdings Client::holdings(config::ResourceType type) const {
  Holdings all;
  for (const auto& [key, channel] : channels_) {
    const auto feed = channel->feeds().find(&type_of(type));
    if (feed != channel->feeds().end()) feed->second->add_to(all);
  }
  return all;
}

}  // namespace mortise::xds
