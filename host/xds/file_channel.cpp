#include "config/bind.hpp"

#include "io/file_watch.hpp"
#include "xds/channel.hpp"

namespace mortise::xds {
namespace {

constexpr io::Millis kLookInterval = 100;

/// A file that holds a DiscoveryResponse.
class FileChannel final : public Channel {
 public:
  FileChannel(const std::string& path, const Type& type)
      : Channel(path),
        path_(path),
        feed_(feed(type)),
        watch_({path}, kLookInterval, [this] { load(); }) {}

 private:
  void on_changes(Feed& /*feed*/, const Feed::Changes& changes) override {
    if (!changes.added.empty()) load();
  }

  void load() {
    std::unique_ptr<config::Value> tree;
    try {
      tree = config::parse_file(path_, kResponseType);
    } catch (const config::Error& error) {
      feed_.log_once(error.what());
      return feed_.on_failure();
    }
    feed_.apply([&] { return read_update(config::Node(tree.get()), feed_.type()); });
  }

  std::string path_;
  Feed& feed_;
  io::FileWatch watch_;
};

}  // namespace

std::unique_ptr<Channel> open_file_channel(const std::string& path, const Type& type) {
  return std::make_unique<FileChannel>(path, type);
}

}  // namespace mortise::xds
