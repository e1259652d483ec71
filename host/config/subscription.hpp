// Config that arrives while the proxy runs, as its users see it. xds/ implements this. Main thread
// only.
#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "config/node.hpp"

namespace mortise::config {

using Time = std::chrono::system_clock::time_point;

/// One version of a cluster, a listener, a route table or the like. It has passed the schema's
/// rules.
struct Resource {
  Node node() const { return Node(tree.get()); }

  std::string name;
  std::string version;
  Time received;
  std::shared_ptr<const Value> tree;
};

using ResourcePtr = std::shared_ptr<const Resource>;

/// A part of the bootstrap, which outlives all that is built from it.
inline ResourcePtr static_resource(const Node& node) {
  const std::shared_ptr<const Value> unowned(std::shared_ptr<void>(), node.value());
  return std::make_shared<Resource>(
      Resource{node["name"].string(), "", std::chrono::system_clock::now(), unowned});
}

enum class ResourceType : uint8_t { cluster, endpoints, listener, routes, secret, runtime };

/// Something that keeps a cluster, a listener or the server from being warm.
struct Awaited {
  std::string what;  ///< Such as "endpoints".
  std::string name;
  std::string server;
  Time since;
  std::optional<Time> deadline;
  /// The config itself says how long to wait, so start-up does not cut that short.
  bool has_own_timeout = false;
  std::vector<std::string> near_misses;
};

/// What a subscriber wants. Its functions are called from the loop, and must not destroy a
/// subscription to the same type.
struct Interest {
  ResourceType type;
  std::string name;  ///< Empty for all that the server has.
  std::string stat_prefix;
  /// A version that is already known will not do, unless the server sends none for 15 s.
  bool wants_fresh = false;

  /// Has each new version. It rejects one by throwing Error, and must then have changed nothing.
  std::function<void(const ResourcePtr&)> on_resource;
  /// Optional. The server has withdrawn the resource or says that there is none, or its time to
  /// live has passed.
  std::function<void(const std::string& name)> on_absent;
  /// Optional. `awaited` has become empty: the first answer has come, or `initial_fetch_timeout`
  /// has passed.
  std::function<void()> on_settled;
};

/// It ends when it is destroyed.
class Subscription {
 public:
  virtual ~Subscription() = default;
  virtual bool is_settled() const = 0;
  /// Adds nothing once it is settled.
  virtual void add_awaited(std::vector<Awaited>& list) const = 0;
};

/// An envoy.config.core.v3.ConfigSource.
class Source {
 public:
  virtual ~Source() = default;
  virtual std::unique_ptr<Subscription> subscribe(Interest interest) const = 0;
};

using SourcePtr = std::shared_ptr<const Source>;

/// Where dynamic config comes from. There is one at a time.
class Sources {
 public:
  /// Reads a ConfigSource, and contacts nobody. Throws Error.
  static SourcePtr open(const Node& source) { return instance(source).read_source(source); }
  /// The bootstrap's Secret with the name that this node holds. Throws Error.
  static Node static_secret(const Node& name) { return instance(name).find_secret(name); }

 protected:
  Sources() { current_ = this; }
  ~Sources() { current_ = nullptr; }

  virtual SourcePtr read_source(const Node& source) = 0;
  virtual Node find_secret(const Node& name) const = 0;

 private:
  static Sources& instance(const Node& place) {
    if (current_ == nullptr) place.fail("dynamic config cannot be used here");
    return *current_;
  }

  static inline Sources* current_ = nullptr;
};

}  // namespace mortise::config
