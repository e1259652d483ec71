#pragma once

#include <set>
#include <unordered_map>

#include "xds/update.hpp"
#include "xds/watch.hpp"

namespace mortise::xds {

/// What has come of one type, for people to look at.
struct Holdings {
  struct Rejection {
    std::string version;
    std::string details;
    config::Time time;
  };

  std::string version;
  std::vector<config::ResourcePtr> resources;  ///< The last good version of each.
  std::vector<std::string> awaited;
  std::map<std::string, Rejection> rejections;
};

/// One type of resource from one server: who wants what, and the last good version of each. This is
/// all of the subscription logic; a channel only carries requests and responses.
class Feed {
 public:
  /// How the interest has changed.
  struct Changes {
    std::set<std::string> added;  ///< With those that are wanted afresh.
    std::set<std::string> dropped;
    bool wants_fresh = false;
  };

  /// `on_changes` runs at the end of a turn in which there have been some.
  Feed(const Type& type, std::string server, std::function<void(const Changes&)> on_changes)
      : type_(type), server_(std::move(server)), on_changes_(std::move(on_changes)) {}

  const Type& type() const { return type_; }
  const std::string& server() const { return server_; }

  // For watches.
  void add(Watch& watch);
  void remove(Watch& watch);
  /// The last good version, or null.
  config::ResourcePtr find(const std::string& name);
  std::vector<std::string> near_misses(const std::string& name) const;

  // For channels.
  bool is_wanted() const { return !wildcard_.empty() || !names().empty(); }
  /// What to ask for. It is empty when all is wanted and nothing in particular.
  std::vector<std::string> names() const;
  std::map<std::string, std::string> known_versions() const;
  /// Whether something that is wanted by name has not come.
  bool awaits_any() const;
  /// Of the last response that was accepted whole. It is empty once part of a later one has been
  /// applied.
  const std::string& version() const { return version_; }
  /// Applies what is good in the response that `read` gives. Returns what was wrong with it, or
  /// nothing.
  std::string apply(const std::function<Update()>& read);
  void on_failure();
  void log_once(const std::string& complaint);

  void add_to(Holdings& holdings);

 private:
  struct Entry {
    void expire() { feed->withdraw(*this); }

    Feed* feed = nullptr;
    io::List<Watch> watches;
    bool is_present = false;
    bool goes_stale = false;  ///< So its subscribers must hear of it each time that it is sent.
    /// A later version has reached some of its subscribers and not others.
    bool is_split = false;
    /// It has been withdrawn, and stays while the listener that was to take its address is
    /// rejected.
    bool is_leaving = false;
    std::string address;           ///< Of a listener.
    std::string rejected_address;  ///< Of its rejected version.
    std::string content;
    /// Its tree is set only if it came as text. Otherwise the tree, which is many times larger than
    /// the bytes, lasts only while a subscriber holds it.
    config::Resource last;
    std::weak_ptr<const config::Resource> shared;
    std::unique_ptr<Holdings::Rejection> rejection;  ///< Of a version later than `last`, or null.
    io::Timer expiry{io::Callback::to<&Entry::expire>(this)};
  };

  Entry& entry_for(const std::string& name);
  void identify(Offer& offer) const;
  void apply_update(Update& update, std::vector<std::string>& errors);
  void withdraw_missing(const Update& update, const std::set<std::string_view>* listed);
  bool try_to_accept(Offer& offer, bool may_defer, std::vector<std::string>& errors);
  static void deliver(const config::ResourcePtr& resource, Entry& entry);
  void accept(Offer& offer, Entry& entry);
  void withdraw(Entry& entry);
  void forget_content(Entry& entry);
  void report_changes();

  const Type& type_;
  std::string server_;
  std::function<void(const Changes&)> on_changes_;
  io::List<Watch> wildcard_;
  std::map<std::string, Entry> entries_;
  /// So that what has not changed is known without being decoded.
  std::unordered_map<std::string_view, const Entry*> by_content_;
  std::set<std::string> unwanted_;  ///< Some names that the server sent and nobody had asked for.
  std::string version_;
  std::string last_complaint_;
  Changes changes_;
  io::Task changes_task_{io::Callback::to<&Feed::report_changes>(this)};
};

}  // namespace mortise::xds
