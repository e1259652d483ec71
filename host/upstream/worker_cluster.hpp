#pragma once

#include "io/random.hpp"
#include "io/string_map.hpp"
#include "upstream/pool.hpp"

namespace mortise::upstream {

/// One cluster on one thread. Its balancer state and its pools are made on first use.
class WorkerCluster {
 public:
  /// A member, and its pools on this thread.
  struct Place {
    const Member* member = nullptr;  ///< Null for none.
    std::vector<io::LocalRef<Pool>>* pools = nullptr;
  };

  explicit WorkerCluster(io::List<Pool>& all_pools) : all_pools_(all_pools) {}
  WorkerCluster(const WorkerCluster&) = delete;
  WorkerCluster& operator=(const WorkerCluster&) = delete;
  /// The connections close once their requests have ended.
  ~WorkerCluster();

  /// Endpoints that are in both snapshots keep their pools.
  void update(std::shared_ptr<const Snapshot> snapshot);
  const Snapshot& snapshot() const { return *snapshot_; }

  /// What the balancer picks. The index of an endpoint is into the roster.
  mt_pick pick(const mt_pick_request& request, const Selector::Priorities& avoided);

  Place member(size_t index);
  /// The member with this address or, if there is none, one that lasts while it is in use.
  Place at_address(const net::Address& address, std::string_view hostname);
  /// Makes it if need be.
  Pool& pool(const Place& place, const Pool::Key& key);

 private:
  using Pools = std::vector<io::LocalRef<Pool>>;

  struct Guest {
    Member member;
    Pools pools;
  };

  /// What only clusters that are picked from by address need.
  struct Addresses {
    explicit Addresses(WorkerCluster& cluster)
        : sweeper(io::Callback::to<&WorkerCluster::sweep>(&cluster)) {}

    std::unordered_map<std::string_view, size_t> members;
    io::StringMap<Guest> guests;
    io::Timer sweeper;
  };

  void release_cursors();
  void carry_over(Pools& pools, const net::TlsContext* tls);
  void follow(Pool& pool) const;
  void sweep();

  io::List<Pool>& all_pools_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<void*> cursors_;  ///< By group; or none, until the first pick.
  std::vector<Pools> pools_;    ///< By member; the same.
  std::unique_ptr<Addresses> addresses_;
  uint64_t spread_ = io::random_bits();
};

}  // namespace mortise::upstream
