#pragma once

#include "xds/feed.hpp"
#include "xds/server.hpp"

namespace mortise::xds {

/// A way to one server, or one file, for one type of resource or for all.
class Channel {
 public:
  explicit Channel(std::string server) : server_(std::move(server)) {}
  virtual ~Channel() = default;

  Feed& feed(const Type& type) {
    auto& feed = feeds_[&type];
    if (!feed)
      feed = std::make_unique<Feed>(type, server_, [this, &feed](const Feed::Changes& changes) {
        on_changes(*feed, changes);
      });
    return *feed;
  }

  /// In the order of kTypes.
  const std::map<const Type*, std::unique_ptr<Feed>>& feeds() const { return feeds_; }

 private:
  virtual void on_changes(Feed& feed, const Feed::Changes& changes) = 0;

  std::string server_;
  std::map<const Type*, std::unique_ptr<Feed>> feeds_;
};

/// `type` is null for a stream that carries all types.
std::unique_ptr<Channel> open_grpc_channel(const Server& server, const Type* type);
std::unique_ptr<Channel> open_rest_channel(const Server& server, const Type& type);
std::unique_ptr<Channel> open_file_channel(const std::string& path, const Type& type);

}  // namespace mortise::xds
