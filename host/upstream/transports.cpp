#include "upstream/transports.hpp"

namespace mortise::upstream {

Transports::Transports(const config::Node& cluster, net::TlsRole role, const Transports* earlier) {
  for (const config::Node& match : cluster["transport_socket_matches"].items()) {
    match["name"];
    add(match["match"], match["transport_socket"], role, earlier);
  }
  add({}, cluster["transport_socket"], role, earlier);
}

void Transports::add(const config::Node& wanted, const config::Node& socket, net::TlsRole role,
                     const Transports* earlier) {
  Choice& choice = *choices_.emplace_back(std::make_unique<Choice>());
  choice.wanted.merge(wanted);
  choice.signature = socket.signature();
  choice.tls = net::TlsContext::read(socket, role);
  if (earlier == nullptr || choice.tls == nullptr) return;
  for (const auto& old : earlier->choices_) {
    if (old->signature == choice.signature) choice.tls = old->tls;
  }
}

const Transports::Choice* Transports::find(const config::Fields& criteria) const {
  for (const auto& choice : std::span(choices_).first(choices_.size() - 1)) {
    if (criteria.includes(choice->wanted)) return choice.get();
  }
  return nullptr;
}

const Transports::Tls& Transports::for_criteria(const config::Fields& criteria) const {
  const Choice* choice = find(criteria);
  return choice ? choice->tls : fallback();
}

const Transports::Tls& Transports::for_endpoint(const config::Metadata* own,
                                                const config::Metadata* of_locality) const {
  constexpr std::string_view kSpace = "envoy.transport_socket_match";
  const Choice* choice = find(config::Metadata::fields(own, kSpace));
  return choice ? choice->tls : for_criteria(config::Metadata::fields(of_locality, kSpace));
}

}  // namespace mortise::upstream
