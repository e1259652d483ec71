#include "net/chain_match.hpp"

#include <algorithm>
#include <numeric>

#include <mortise/text.hpp>

#include "io/text.hpp"

namespace mortise::net {
namespace {

constexpr int kMismatch = -1;

/// Rates a list by its best item.
template <typename Item, typename Rate>
int rate_list(const std::vector<Item>& items, const Rate& rate) {
  int best = items.empty() ? 0 : kMismatch;
  for (const Item& item : items) best = std::max(best, rate(item));
  return best;
}

int rate_ranges(const std::vector<Cidr>& ranges, const Address& address) {
  return rate_list(ranges, [&ip = address.ip()](const Cidr& range) {
    return ip && range.contains(*ip) ? static_cast<int>(range.length()) : kMismatch;
  });
}

}  // namespace

ChainMatch::ChainMatch(const config::Node& match)
    : destination_port_(match["destination_port"].integer()),
      transport_protocol_(match["transport_protocol"].string()),
      application_protocols_(match["application_protocols"].strings()) {
  for (const config::Node& range : match["prefix_ranges"].items())
    destinations_.emplace_back(range);
  for (const config::Node& range : match["source_prefix_ranges"].items())
    sources_.emplace_back(range);
  for (const config::Node& item : match["server_names"].items()) {
    const std::string& name = server_names_.emplace_back(io::to_lower(item.string()));
    if (name.find('*', name.starts_with("*.") ? 1 : 0) != std::string::npos) {
      item.fail("a wildcard must be a whole first label, as in *.example.com");
    }
  }
}

int ChainMatch::rate_destination_port(const Subject& subject) const {
  if (destination_port_ == 0) return 0;
  return destination_port_ == subject.connection.local.port() ? 1 : kMismatch;
}

int ChainMatch::rate_destination(const Subject& subject) const {
  return rate_ranges(destinations_, subject.connection.local);
}

int ChainMatch::rate_server_name(const Subject& subject) const {
  return rate_list(server_names_, [&](std::string_view name) {
    if (name == subject.server_name) return INT32_MAX;
    const bool covers = name.starts_with('*') && subject.server_name.ends_with(name.substr(1));
    return covers ? static_cast<int>(name.size()) : kMismatch;
  });
}

int ChainMatch::rate_transport(const Subject& subject) const {
  if (transport_protocol_.empty()) return 0;
  const std::string_view seen = view(subject.facts.transport_protocol);
  return transport_protocol_ == (seen.empty() ? "raw_buffer" : seen) ? 1 : kMismatch;
}

// The client's order of preference decides.
int ChainMatch::rate_application_protocol(const Subject& subject) const {
  const std::span offered(subject.facts.application_protocols,
                          subject.facts.application_protocol_count);
  return rate_list(application_protocols_, [&](std::string_view protocol) {
    const auto found = std::ranges::find(offered, protocol, view);
    return found == offered.end() ? kMismatch : static_cast<int>(offered.end() - found);
  });
}

int ChainMatch::rate_source(const Subject& subject) const {
  return rate_ranges(sources_, subject.connection.peer);
}

std::optional<size_t> ChainMatch::choose(std::span<const ChainMatch> matches,
                                         const ConnectionInfo& connection,
                                         const mt_connection_facts& facts) {
  const Subject subject{connection, facts, io::to_lower(view(facts.server_name))};
  std::vector<size_t> left(matches.size());
  std::iota(left.begin(), left.end(), 0);
  for (const auto rate : {&ChainMatch::rate_destination_port, &ChainMatch::rate_destination,
                          &ChainMatch::rate_server_name, &ChainMatch::rate_transport,
                          &ChainMatch::rate_application_protocol, &ChainMatch::rate_source}) {
    int best = 0;
    for (const size_t index : left) best = std::max(best, (matches[index].*rate)(subject));
    std::erase_if(left, [&](size_t index) { return (matches[index].*rate)(subject) != best; });
  }
  return left.empty() ? std::nullopt : std::optional(left.front());
}

}  // namespace mortise::net
