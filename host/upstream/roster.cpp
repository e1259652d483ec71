#include "upstream/roster.hpp"

#include <unordered_map>

#include "config/runtime.hpp"
#include "io/log.hpp"
#include "io/loop.hpp"
#include "mortise/text.hpp"
#include "plugin/sized.hpp"

namespace mortise::upstream {
namespace {

constexpr uint32_t kLowestPriority = 128;

mt_assignment policy_of(mt_assignment assignment) {
  assignment.endpoints = {};
  if (assignment.overprovisioning_factor == 0) assignment.overprovisioning_factor = 140;
  return assignment;
}

const mt_metadata* handle_of(const config::MetadataPtr& metadata) {
  return metadata ? metadata->handle() : nullptr;
}

config::MetadataPtr share(const mt_metadata* handle) {
  return handle ? config::Metadata::from(handle)->shared_from_this() : nullptr;
}

std::shared_ptr<const net::Address> shared_address(mt_str text) {
  std::optional<net::Address> address = net::Address::parse(view(text));
  return address ? std::make_shared<net::Address>(*std::move(address)) : nullptr;
}

bool is_same(const Locality& locality, const mt_locality& given) {
  return locality.region == view(given.region) && locality.zone == view(given.zone) &&
         locality.sub_zone == view(given.sub_zone);
}

Member describe(std::shared_ptr<Endpoint> endpoint, const mt_endpoint& given,
                const Member* neighbour) {
  Member member{.endpoint = std::move(endpoint),
                .weight = std::max(given.weight, 1U),
                .priority = std::min(given.priority, kLowestPriority),
                .locality_weight = given.locality_weight,
                .status = given.health,
                .metadata = share(given.metadata),
                .locality_metadata = share(given.locality_metadata),
                .fallback = shared_address(given.fallback_address),
                .check_address = shared_address(given.check_address),
                .check_hostname = std::string(view(given.check_hostname)),
                .skip_checks = given.skip_checks};
  if (neighbour && is_same(*neighbour->locality, given.locality)) {
    member.locality = neighbour->locality;
  } else {
    const auto& [region, zone, sub_zone] = given.locality;
    member.locality = std::make_shared<Locality>(
        Locality{std::string(view(region)), std::string(view(zone)), std::string(view(sub_zone))});
  }
  const auto& ip = (member.check_address ? *member.check_address : member.endpoint->address).ip();
  if (given.check_port != 0 && ip)
    member.check_address = std::make_shared<net::Address>(*ip, given.check_port);
  return member;
}

std::string address_text(const config::Node& address, bool allow_names) {
  const config::Node socket = address["socket_address"];
  const std::string host = socket["address"].string();
  if (!socket || !allow_names || net::Ip::parse(host)) return net::Address(address).text();
  return io::concat(host, ':', socket["port_value"].integer());
}

}  // namespace

Roster::Roster(std::vector<Member> all, const mt_assignment& policy)
    : members(std::move(all)), policy(policy_of(policy)) {
  views_.reserve(members.size());
  pointers_.reserve(members.size());
  for (const Member& member : members) {
    const Locality& locality = *member.locality;
    views_.push_back(
        {.size = sizeof(mt_endpoint),
         .address = str(member.endpoint->address.text()),
         .hostname = str(member.endpoint->hostname),
         .weight = member.weight,
         .priority = member.priority,
         .locality = {str(locality.region), str(locality.zone), str(locality.sub_zone)},
         .locality_weight = member.locality_weight,
         .health = member.status,
         .metadata = handle_of(member.metadata),
         .locality_metadata = handle_of(member.locality_metadata)});
    pointers_.push_back(&views_.back());
  }
}

std::vector<Member> read_members(mt_endpoints published, const Roster& known,
                                 std::string_view cluster) {
  std::unordered_multimap<std::string_view, const Member*> unclaimed(known.members.size());
  for (const Member& member : known.members)
    unclaimed.emplace(member.endpoint->address.text(), &member);
  auto claim = [&](std::string_view address,
                   std::string_view hostname) -> std::shared_ptr<Endpoint> {
    for (auto [entry, last] = unclaimed.equal_range(address); entry != last; ++entry) {
      if (entry->second->endpoint->hostname == hostname)
        return unclaimed.extract(entry).mapped()->endpoint;
    }
    return nullptr;
  };

  std::vector<Member> members;
  members.reserve(published.count);
  for (const mt_endpoint* item : std::span(published.items, published.count)) {
    const mt_endpoint given = plugin::read_sized(item);
    std::shared_ptr<Endpoint> endpoint = claim(view(given.address), view(given.hostname));
    if (!endpoint) {
      std::optional<net::Address> address = net::Address::parse(view(given.address));
      if (!address) {
        io::log(MT_LOG_WARNING, "upstream", "cluster ", cluster,
                " was given the malformed address ", io::quote(view(given.address)));
        continue;
      }
      endpoint = claim(address->text(), view(given.hostname));  // It may have another spelling.
      if (!endpoint)
        endpoint = std::make_shared<Endpoint>(*std::move(address), view(given.hostname));
    }
    members.push_back(
        describe(std::move(endpoint), given, members.empty() ? nullptr : &members.back()));
  }
  return members;
}

Assignment::Assignment(const config::Node& assignment, bool allow_names)
    : mt_assignment{.size = sizeof(mt_assignment)} {
  assignment["cluster_name"];
  read_policy(assignment["policy"]);
  for (const config::Node& group : assignment["endpoints"].items()) {
    const config::Node locality = group["locality"];
    const mt_endpoint shared{
        .size = sizeof(mt_endpoint),
        .priority = static_cast<uint32_t>(group["priority"].integer()),
        .locality = {keep(locality["region"].string()), keep(locality["zone"].string()),
                     keep(locality["sub_zone"].string())},
        .locality_weight = static_cast<uint32_t>(group["load_balancing_weight"].integer()),
        .locality_metadata = keep_metadata(group["metadata"])};
    for (const config::Node& entry : group["lb_endpoints"].items())
      read_endpoint(entry, shared, allow_names);
  }
  pointers_.reserve(records_.size());
  for (const mt_endpoint& record : records_) pointers_.push_back(&record);
  endpoints = {pointers_.data(), pointers_.size()};
}

void Assignment::read_policy(const config::Node& policy) {
  overprovisioning_factor = policy["overprovisioning_factor"].integer();
  weighted_priority_health = policy["weighted_priority_health"].boolean();
  const config::Node drops = policy["drop_overloads"];
  if (drops.count() > 1) drops.fail("can have only one category");
  drops.item(0)["category"];
  dropped_per_million = std::min<uint64_t>(
      config::Fraction(drops.item(0)["drop_percentage"]).per_million(), 1'000'000);
}

void Assignment::read_endpoint(const config::Node& entry, mt_endpoint shared, bool allow_names) {
  const config::Node endpoint = entry["endpoint"];
  if (!endpoint["address"]) entry.fail("an endpoint needs an address");
  mt_endpoint& record = records_.emplace_back(shared);
  record.address = keep(address_text(endpoint["address"], allow_names));
  record.hostname = keep(endpoint["hostname"].string());
  record.weight = entry["load_balancing_weight"].integer(1);
  record.health = static_cast<mt_health_status>(entry["health_status"].integer());
  record.metadata = keep_metadata(entry["metadata"]);
  if (const config::Node other = endpoint["additional_addresses"].item(0)["address"]) {
    record.fallback_address = keep(net::Address(other).text());
  }

  const config::Node checks = endpoint["health_check_config"];
  record.skip_checks = checks["disable_active_health_check"].boolean();
  record.check_port = checks["port_value"].integer();
  record.check_hostname = keep(checks["hostname"].string());
  if (checks["address"]) record.check_address = keep(net::Address(checks["address"]).text());
}

mt_str Assignment::keep(std::string text) {
  return text.empty() ? mt_str{} : str(strings_.emplace_front(std::move(text)));
}

const mt_metadata* Assignment::keep_metadata(const config::Node& metadata) {
  config::MetadataPtr read = config::Metadata::read(metadata);
  return read ? metadata_.emplace_back(std::move(read))->handle() : nullptr;
}

}  // namespace mortise::upstream
