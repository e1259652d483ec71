#include "slot_map.hpp"

#include <algorithm>
#include <map>

#include <mortise/host_port.hpp>
#include <mortise/resp.hpp>

namespace redis_cluster {
namespace {

namespace resp = mortise::resp;
using mortise::HostPort;
using mortise::redis::kSlotCount;

constexpr uint32_t kStateVersion = 1;

std::map<std::string, std::weak_ptr<SlotMap>> maps;
/// What the last generation knew, until a cluster claims it.
std::map<std::string, std::shared_ptr<SlotMap>> inherited;

struct Range {
  int64_t first;
  int64_t last;
  Shard shard;
};

void expect(bool holds) {
  if (!holds) throw std::runtime_error("the reply is malformed");
}

std::string read_node(std::string_view node, std::string_view source) {
  resp::Reader reader(node);
  const resp::Reader::Item fields = reader.next();
  const resp::Reader::Item host = reader.next();
  const resp::Reader::Item port = reader.next();
  expect(fields.type == '*' && host.type == '$' && port.type == ':' && port.number > 0 &&
         port.number <= UINT16_MAX);
  // A node that does not know its own address leaves it out.
  const HostPort address{
      host.text.empty() ? HostPort::parse(source).value_or(HostPort{}).host : host.text,
      static_cast<uint16_t>(port.number)};
  if (!address.is_ip()) throw std::runtime_error("nodes must be announced by IP address");
  return address.text();
}

Range read_range(std::string_view entry, std::string_view source) {
  resp::Reader reader(entry);
  const resp::Reader::Item fields = reader.next();
  const resp::Reader::Item first = reader.next();
  const resp::Reader::Item last = reader.next();
  expect(fields.type == '*' && fields.number >= 3 && first.type == ':' && last.type == ':' &&
         first.number >= 0 && first.number <= last.number && last.number < kSlotCount);
  Range range{first.number, last.number, {}};
  std::vector<std::string>& nodes = range.shard.nodes;
  for (int64_t i = 2; i < fields.number; ++i)
    nodes.push_back(read_node(reader.take_value(), source));
  std::sort(nodes.begin() + 1, nodes.end());
  return range;
}

std::vector<Range> read_ranges(std::string_view reply, std::string_view source) {
  resp::Reader reader(reply);
  const resp::Reader::Item list = reader.next();
  if (list.type == '-') throw std::runtime_error(std::string(list.text));
  expect(list.type == '*' && list.number <= kSlotCount);
  if (list.number <= 0) throw std::runtime_error("the node knows of no slots");
  std::vector<Range> ranges;
  ranges.reserve(list.number);
  for (int64_t i = 0; i < list.number; ++i)
    ranges.push_back(read_range(reader.take_value(), source));
  return ranges;
}

}  // namespace

std::shared_ptr<SlotMap> SlotMap::of(const std::string& key) {
  std::erase_if(maps, [](const auto& entry) { return entry.second.expired(); });
  if (std::shared_ptr<SlotMap> shared = maps[key].lock()) return shared;
  const auto heirloom = inherited.extract(key);
  std::shared_ptr<SlotMap> map = heirloom ? heirloom.mapped() : std::make_shared<SlotMap>();
  maps[key] = map;
  return map;
}

mortise::State SlotMap::save_all() {
  mortise::State state{kStateVersion};
  for (const auto& [key, weak] : maps) {
    const std::shared_ptr<SlotMap> map = weak.lock();
    if (map && !map->reply_.empty())
      resp::write_command(state.bytes, {key, map->reply_, map->source_});
  }
  return state;
}

void SlotMap::load_all(const std::optional<mortise::State>& previous) {
  if (!previous || previous->version != kStateVersion) return;
  resp::Reader reader(previous->bytes);
  while (reader.next().type == '*') {
    const auto& map = inherited[std::string(reader.next().text)] = std::make_shared<SlotMap>();
    const std::string_view reply = reader.next().text;
    map->update(reply, reader.next().text);
  }
}

bool SlotMap::update(std::string_view reply, std::string_view source) {
  std::vector<const Shard*> owners(kSlotCount);
  const std::vector<Range> ranges = read_ranges(reply, source);
  nodes_.clear();
  for (const Range& range : ranges) {
    const Shard& shard = *shards_.insert(range.shard).first;
    nodes_.insert(shard.nodes.begin(), shard.nodes.end());
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1, &shard);
  }
  bool changed = false;
  for (uint32_t slot = 0; slot < kSlotCount; ++slot) {
    if (shard(slot) == owners[slot]) continue;
    slots_[slot].store(owners[slot], std::memory_order_release);
    changed = true;
  }
  reply_ = reply;
  source_ = source;
  return changed;
}

}  // namespace redis_cluster
