#include "worker.hpp"

#include "link.hpp"

namespace redis_proxy {
namespace {

constexpr size_t kMostSpareCommands = 4096;

}  // namespace

std::string_view choose_node(mt_owner* owner, std::string_view cluster, uint64_t hash) {
  const mt_upstream_options options{
      .size = sizeof(options), .cluster = mortise::str(cluster), .hash = &hash};
  return mortise::view(mortise::services.upstream->choose(owner, &options));
}

Command& Worker::make_command(const ProxySettings& settings) {
  if (spare_.empty()) return *new Command(settings, *this);
  Command* command = spare_.back().release();
  spare_.pop_back();
  return *command;
}

void Worker::recycle(Command& command) {
  std::unique_ptr<Command> owned(&command);
  if (spare_.size() < kMostSpareCommands) spare_.push_back(std::move(owned));
}

void Worker::send(mt_owner* sender, std::string_view address, Fragment& fragment, bool asking) {
  if (const auto found = links_.find({*fragment.cluster, address}); found != links_.end())
    return found->second->send(fragment, asking);
  Link* link = mortise::start_job<Link>(sender, *this, *fragment.cluster, address);
  if (link == nullptr || !link->connect()) return fragment.fail("no upstream host");
  links_[{link->cluster(), link->address()}] = link;
  link->send(fragment, asking);
}

void Worker::forget(const Link& link) { links_.erase({link.cluster(), link.address()}); }

}  // namespace redis_proxy
