#include "upstream/transports.hpp"

#include <algorithm>

namespace mortise::upstream {

Transports::Transports(const config::Node& cluster, net::TlsRole role, const Transports* earlier,
                       const std::function<void()>& on_change) {
  for (const config::Node& match : cluster["transport_socket_matches"].items()) {
    match["name"];
    choices_.push_back(
        std::make_unique<Choice>(match["match"], match["transport_socket"], role, on_change));
  }
  choices_.push_back(
      std::make_unique<Choice>(config::Node(), cluster["transport_socket"], role, on_change));
  if (earlier == nullptr) return;
  for (const auto& choice : choices_) {
    for (const auto& old : earlier->choices_) choice->tls.inherit(old->tls);
  }
}

void Transports::start() {
  for (const auto& choice : choices_) choice->tls.start();
}

bool Transports::is_warm() const {
  return std::ranges::all_of(choices_, [](const auto& choice) { return choice->tls.is_warm(); });
}

void Transports::add_awaited(std::vector<config::Awaited>& list) const {
  for (const auto& choice : choices_) choice->tls.add_awaited(list);
}

const Transports::Choice* Transports::find(const config::Fields& criteria) const {
  for (const auto& choice : std::span(choices_).first(choices_.size() - 1)) {
    if (criteria.includes(choice->wanted)) return choice.get();
  }
  return nullptr;
}

const Transports::Tls& Transports::for_criteria(const config::Fields& criteria) const {
  const Choice* choice = find(criteria);
  return choice ? choice->tls.context() : fallback();
}

const Transports::Tls& Transports::for_endpoint(const config::Metadata* own,
                                                const config::Metadata* of_locality) const {
  constexpr std::string_view kSpace = "envoy.transport_socket_match";
  const Choice* choice = find(config::Metadata::fields(own, kSpace));
  return choice ? choice->tls.context()
                : for_criteria(config::Metadata::fields(of_locality, kSpace));
}

}  // namespace mortise::upstream
