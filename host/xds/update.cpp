#include "xds/update.hpp"

#include "config/wire.hpp"

namespace mortise::xds {
namespace {

constexpr std::string_view kEnvelope = "envoy.service.discovery.v3.Resource";

bool is_packed(const config::Node& any) { return any.type().empty(); }

std::string type_in(const config::Node& any) {
  return std::string(is_packed(any) ? config::type_name(any["type_url"].string()) : any.type());
}

void read_content(const config::Node& any, const Type& type, Offer& offer) {
  if (type_in(any) != type.message)
    any.fail(io::concat("expected ", type.message, ", not ", io::quote(type_in(any))));
  if (is_packed(any)) {
    offer.content = any["value"].string();
  } else {
    offer.is_text = true;
    offer.content = any.signature();
    offer.tree = config::clone(*any.value());
  }
}

void read_envelope(const config::Node& envelope, const Type& type, Offer& offer) {
  offer.name = envelope["name"].string(envelope["resource_name"]["name"].string());
  offer.version = envelope["version"].string(offer.version);
  offer.ttl = envelope["ttl"].milliseconds();
  offer.is_heartbeat = !envelope["resource"];
  if (!offer.is_heartbeat) read_content(envelope["resource"], type, offer);
}

}  // namespace

Update read_update(const config::Node& response, const Type& type) {
  Update update{.is_delta = response.message_type() == kDeltaResponseType};
  update.version = response[update.is_delta ? "system_version_info" : "version_info"].string();
  update.removed = response["removed_resources"].strings();
  for (const config::Node& name : response["removed_resource_names"].items())
    update.removed.push_back(name["name"].string());

  for (const config::Node& resource : response["resources"].items()) {
    Offer& offer = update.offers.emplace_back(Offer{.version = update.version});
    if (resource.message_type() == kEnvelope) {
      read_envelope(resource, type, offer);
    } else if (type_in(resource) == kEnvelope) {
      const auto envelope =
          config::decode(kEnvelope, resource["value"].string(), "a resource", config::Anys::packed);
      read_envelope(config::Node(envelope.get()), type, offer);
    } else {
      read_content(resource, type, offer);
    }
  }
  return update;
}

}  // namespace mortise::xds
