// envoy.filters.http.header_mutation: adds, replaces and removes headers and trailers.
#include <algorithm>
#include <array>

#include <mortise/filter.hpp>

namespace {

using mortise::Headers;
using mortise::services;

struct Mutations {
  explicit Mutations(const mortise::Setup& setup) {
    const mortise::Config mutations = setup.config["mutations"];
    auto compile = [&](std::string_view list) {
      return services.header_edit->compile(mutations[list].raw());
    };
    request = compile("request_mutations");
    request_trailers = compile("request_trailers_mutations");
    response = compile("response_mutations");
    response_trailers = compile("response_trailers_mutations");
  }

  const mt_header_edits* request;
  const mt_header_edits* request_trailers;
  const mt_header_edits* response;
  const mt_header_edits* response_trailers;
};

struct FilterSettings {
  explicit FilterSettings(const mortise::Setup& setup) : mutations(setup) {
    if (setup.config["most_specific_header_mutations_wins"].boolean()) std::ranges::reverse(levels);
  }

  Mutations mutations;
  /// The order in which the route's mutations follow the filter's own. The last to run wins.
  std::array<mt_route_level, MT_LEVEL_COUNT> levels{MT_LEVEL_WEIGHTED_CLUSTER, MT_LEVEL_ROUTE,
                                                    MT_LEVEL_VIRTUAL_HOST, MT_LEVEL_ROUTE_TABLE};
};

class HeaderMutation : public mortise::Filter<FilterSettings, Mutations> {
 public:
  mt_verdict on_request_headers(Headers headers, bool /*end*/) {
    return mutate(&Mutations::request, headers);
  }
  mt_verdict on_request_trailers(Headers trailers) {
    return mutate(&Mutations::request_trailers, trailers);
  }
  mt_verdict on_response_headers(Headers headers, bool /*end*/) {
    return mutate(&Mutations::response, headers);
  }
  mt_verdict on_response_trailers(Headers trailers) {
    return mutate(&Mutations::response_trailers, trailers);
  }

 private:
  mt_verdict mutate(const mt_header_edits* Mutations::* list, Headers headers) const {
    services.header_edit->apply(settings().mutations.*list, raw(), headers.raw());
    for (const mt_route_level level : settings().levels) {
      if (const Mutations* mutations = route_settings(level)) {
        services.header_edit->apply(mutations->*list, raw(), headers.raw());
      }
    }
    return MT_CONTINUE;
  }
};

constexpr const char* kName = "envoy.filters.http.header_mutation";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation";
constexpr const char* kRouteType =
    "type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutationPerRoute";

}  // namespace

MORTISE_PLUGIN(.name = "header_mutation", .version = MORTISE_VERSION,
               .factories = {mortise::http_filter<HeaderMutation>(kName, kType),
                             mortise::http_filter_route<HeaderMutation>(kName, kRouteType)})
