#include "upstream/snapshot.hpp"

#include "io/random.hpp"

namespace mortise::upstream {

Snapshot::Snapshot(std::shared_ptr<const ClusterSettings> settings, ClusterPlugins plugins,
                   std::vector<Member> members)
    : settings(std::move(settings)),
      plugins(std::move(plugins)),
      members(std::move(members)),
      balancer(this->plugins.balancer->vtable<mt_load_balancer>()),
      table_(this->plugins.balancer->config()) {
  views_.reserve(this->members.size());
  for (const auto& [endpoint, weight] : this->members) {
    views_.push_back(
        {sizeof(mt_endpoint), str(endpoint->address.text()), str(endpoint->hostname), weight});
    pointers_.push_back(&views_.back());
  }
  if (balancer.create_table && !views_.empty()) table_ = balancer.create_table(table_, endpoints());
}

Snapshot::~Snapshot() {
  if (balancer.create_table && balancer.release_table && !views_.empty()) {
    balancer.release_table(table_);
  }
}

void* Snapshot::create_cursor() const {
  return balancer.create_cursor(table_, endpoints(), io::random_bits());
}

}  // namespace mortise::upstream
