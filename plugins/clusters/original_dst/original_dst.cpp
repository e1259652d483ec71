// ORIGINAL_DST: a cluster that sends each request where its client was going.
#include <algorithm>

#include <mortise/discovery.hpp>
#include <mortise/host_port.hpp>

namespace {

using mortise::Config;
using mortise::HostPort;

class OriginalDestination {
 public:
  explicit OriginalDestination(const mortise::Setup& setup)
      : invalid_headers_(setup.stat_prefix + "original_dst_host_invalid") {
    mortise::ignore_dns_fields(setup.config);
    // This only tunes when an unused address is forgotten, which the host does by itself.
    setup.config["cleanup_interval"].ignore();
    const Config options = setup.config["original_dst_lb_config"];
    std::string header = options["http_header_name"].string();
    std::ranges::transform(header, header.begin(), mt_lower);
    if (options["use_http_header"].boolean())
      header_ = header.empty() ? "x-envoy-original-dst-host" : header;
    port_ = options["upstream_port_override"].integer();
  }

  mt_pick pick(const mt_pick_request& request) const {
    std::optional<HostPort> address = from_header(request);
    if (!address) address = HostPort::parse(mortise::view(request.original_destination));
    if (!address) return {};
    if (port_ != 0) address->port = port_;
    static constinit thread_local HostPort::Room room{};
    return {.kind = MT_PICK_DESTINATION, .name = mortise::str(address->write(room))};
  }

 private:
  std::optional<HostPort> from_header(const mt_pick_request& request) const {
    if (header_.empty() || request.headers == nullptr) return std::nullopt;
    const mt_header* header = mt_headers_find(request.headers, mortise::str(header_));
    if (header == nullptr) return std::nullopt;
    const std::optional<HostPort> address = HostPort::parse(mortise::view(header->value));
    if (address && address->is_ip() && address->port != 0) return address;
    invalid_headers_.add();
    return std::nullopt;
  }

  mortise::Counter invalid_headers_;
  std::string header_;  ///< Empty if clients may not choose by header.
  uint16_t port_;       ///< Or 0.
};

constexpr mt_cluster_type kClusterType = mortise::picking_cluster_type<OriginalDestination>();

}  // namespace

MORTISE_PLUGIN(.name = "original_dst_cluster", .version = MORTISE_VERSION,
               .factories = {mortise::factory<OriginalDestination>(MT_CLUSTER_TYPE,
                                                                   "envoy.cluster.original_dst",
                                                                   nullptr, &kClusterType)})
