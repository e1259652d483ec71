#include "command.hpp"

#include <mortise/resp.hpp>

#include "keys.hpp"
#include "settings.hpp"

namespace redis_proxy {
namespace {

namespace resp = mortise::resp;
using mortise::redis::Want;

constexpr size_t kMostKeptFragments = 128;

}  // namespace

void Fragment::complete(std::string_view message) {
  reply = message;
  command->on_answer();
}

void Fragment::fail(std::string_view error) {
  failed = true;
  resp::write_error(reply, error);
  command->on_answer();
}

void Command::run(const CommandKind& kind, std::span<std::string_view> words, Client& client,
                  mt_owner* sender) {
  kind_ = &kind;
  client_ = &client;
  kind.total.add();
  began_ = std::chrono::steady_clock::now();
  unanswered_ = 1;  // So that fragments which fail at once do not end it early.
  if (split(words, sender)) return on_answer();
  unanswered_ = 0;
  kind.errors.add();
  std::string name(words.front());
  resp::write_error(reply, "wrong number of arguments for '" + name + "' command");
}

bool Command::split(std::span<std::string_view> words, mt_owner* sender) {
  const Shape shape = kind_->shape;
  if ((shape == Shape::script && words.size() < 4) ||
      (shape == Shape::scatter && words.size() % 2 == 0))
    return false;
  const bool is_whole = shape == Shape::keyed || shape == Shape::script;
  // Links point at fragments, so there must be room for all before any is sent.
  fragments_.resize(std::max(fragments_.size(), is_whole ? 1 : words.size() - 1));
  if (is_whole) {
    send(words, shape == Shape::script ? 3 : 1, sender);
    return true;
  }
  const size_t step = shape == Shape::scatter ? 2 : 1;
  const std::string_view verb = shape == Shape::gather    ? "get"
                                : shape == Shape::scatter ? "set"
                                                          : words.front();
  for (size_t i = 1; i < words.size(); i += step) {
    std::array part{verb, words[i], words[i + step - 1]};
    send(std::span(part).first(step + 1), 1, sender);
  }
  return true;
}

void Command::send(std::span<std::string_view> words, size_t key_index, mt_owner* sender) {
  Fragment& fragment = fragments_[used_++];
  fragment.command = this;
  fragment.redirections = 0;
  fragment.failed = false;
  fragment.slot.reset();
  ++unanswered_;

  std::string_view& key = words[key_index];
  const Route* route = settings_.route(key);
  if (route == nullptr) return fragment.fail("no upstream host");
  if (route->removes_prefix) key.remove_prefix(route->prefix.size());
  fragment.cluster = kind_->only_reads ? &route->read_cluster : &route->cluster;
  resp::write_command(fragment.request, words);

  const mt_cluster_facts* facts =
      mortise::services.cluster_facts->find(mortise::str(*fragment.cluster));
  uint64_t hash = 0;
  if (facts && mortise::view(facts->type) == mortise::redis::kClusterType) {
    const mortise::redis::SlotQuery query{
        slot_of(key), kind_->only_reads ? settings_.read_policy : Want::primary};
    fragment.slot = query.slot;
    hash = query.hash();
  } else {
    hash = balancer_hash(settings_.hashes_tags ? hash_tag(key) : key);
  }
  const std::string_view address = choose_node(sender, *fragment.cluster, hash);
  if (address.empty()) return fragment.fail("no upstream host");
  worker_.send(sender, address, fragment);
}

void Command::on_answer() {
  if (--unanswered_ != 0) return;
  (merge() ? kind_->successes : kind_->errors).add();
  const auto taken = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::steady_clock::now() - began_);
  kind_->latency.record(taken.count() / (settings_.latency_in_micros ? 1 : 1000));
  client_ ? client_->on_reply() : release();
}

bool Command::merge() {
  const Shape shape = kind_->shape;
  if (shape == Shape::keyed || shape == Shape::script) {
    reply.swap(fragments_.front().reply);
    return !fragments_.front().failed;  // Envoy counts a node's error reply as a success.
  }
  if (shape == Shape::gather) resp::write_number(reply, '*', used_);
  size_t errors = 0;
  uint64_t sum = 0;
  for (const Fragment& fragment : std::span(fragments_).first(used_)) {
    const resp::Reader::Item item = resp::Reader(fragment.reply).next();
    if (item.type != (shape == Shape::gather ? '$' : shape == Shape::sum ? ':' : '+')) ++errors;
    sum += item.number;
    if (shape == Shape::gather) reply += fragment.reply;
  }
  if (shape == Shape::gather) return errors == 0;
  if (errors != 0) {
    resp::write_error(reply, "finished with " + std::to_string(errors) + " error(s)");
  } else if (shape == Shape::sum) {
    resp::write_number(reply, ':', sum);
  } else {
    reply = "+OK\r\n";
  }
  return errors == 0;
}

void Command::release() {
  client_ = nullptr;
  if (!is_ready()) return;
  resp::recycle(reply);
  for (Fragment& fragment : std::span(fragments_).first(std::exchange(used_, 0))) {
    resp::recycle(fragment.request);
    resp::recycle(fragment.reply);
  }
  if (fragments_.size() > kMostKeptFragments) fragments_ = std::vector<Fragment>();
  worker_.recycle(*this);
}

}  // namespace redis_proxy
