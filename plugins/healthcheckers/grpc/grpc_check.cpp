// envoy.health_checkers.grpc: calls grpc.health.v1.Health/Check.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <mortise/grpc.hpp>
#include <mortise/health_checker.hpp>

namespace {

namespace grpc = mortise::grpc;
using mortise::services;

constexpr protozero::pbf_tag_type kServiceField = 1;
constexpr protozero::pbf_tag_type kStatusField = 1;
constexpr int32_t kServing = 1;

struct GrpcCheck {
  explicit GrpcCheck(const mortise::Setup& setup)
      : authority(setup.config["authority"].string()),
        metadata(
            services.header_edit->compile_lists(nullptr, setup.config["initial_metadata"].raw())) {
    const std::string service = setup.config["service_name"].string();
    if (!service.empty()) protozero::pbf_writer(request).add_string(kServiceField, service);
  }

  std::string authority;
  const mt_header_edits* metadata;
  std::string request;
};

bool is_serving(const grpc::Reply& reply) {
  if (reply.status != grpc::Status::ok) return false;
  try {
    protozero::pbf_reader response(reply.message.data(), reply.message.size());
    return response.next(kStatusField, protozero::pbf_wire_type::varint) &&
           response.get_enum() == kServing;
  } catch (const protozero::exception&) {
    return false;
  }
}

class GrpcProbe final : public mortise::Probe<GrpcCheck> {
  void on_start() override {
    const mortise::Headers headers = make_request(settings().authority);
    grpc::set_request_headers(headers, "/grpc.health.v1.Health/Check");
    services.header_edit->apply(settings().metadata, raw(), headers.raw());
    call({.cluster = mortise::view(target().cluster),
          .headers = headers,
          .body = grpc::frame(raw()->arena, settings().request),
          .timeout = std::chrono::hours(24),  // The check's own timeout ends the probe.
          .protocol = MT_UPSTREAM_HTTP2},
         [this](const mt_call_result& result) {
           if (result.failure != MT_FAILURE_NONE) return report(MT_PROBE_UNREACHABLE);
           report(is_serving(grpc::read_reply(result)) ? MT_PROBE_HEALTHY : MT_PROBE_UNHEALTHY);
         });
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "grpc_health_check", .version = MORTISE_VERSION,
               .factories = {mortise::health_checker<GrpcProbe>("envoy.health_checkers.grpc")})
