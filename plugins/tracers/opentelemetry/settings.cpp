#include "settings.hpp"

#include <endian.h>

#include <cstdlib>

namespace opentelemetry {
namespace {

using mortise::Config;

/// The config in a TypedExtensionConfig, whose name is only a label.
Config unwrap(const Config& extension) {
  extension["name"].ignore();
  return extension["typed_config"];
}

bool holds(const Config& any, std::string_view type) {
  return any.type() == "envoy.extensions.tracers.opentelemetry." + std::string(type);
}

void add_from_environment(Attributes& attributes) {
  const char* variable = secure_getenv("OTEL_RESOURCE_ATTRIBUTES");
  for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
    std::string_view value = mortise::take_until(rest, ',');
    const std::string key(mortise::take_until(value, '='));
    if (!key.empty() && !value.empty()) attributes[key] = value;
  }
}

}  // namespace

Attributes read_resource(const Config& config) {
  Attributes attributes{{"service.name", config["service_name"].string("unknown_service:envoy")},
                        {"telemetry.sdk.language", "cpp"},
                        {"telemetry.sdk.name", "envoy"},
                        {"telemetry.sdk.version", MORTISE_VERSION}};
  for (const Config& extension : config["resource_detectors"].items()) {
    const Config detector = unwrap(extension);
    if (holds(detector, "resource_detectors.v3.EnvironmentResourceDetectorConfig")) {
      add_from_environment(attributes);
    } else if (holds(detector, "resource_detectors.v3.StaticConfigResourceDetectorConfig")) {
      for (const Config& entry : detector["attributes"].items()) {
        attributes[entry.key()] = entry.string();
      }
    } else {
      extension.reject("the resource detectors are environment and static_config");
    }
  }
  return attributes;
}

Sampler::Sampler(Config extension) : follows_host_(!extension) {
  if (!extension) return;
  Config sampler = unwrap(extension);
  while (holds(sampler, "samplers.v3.ParentBasedSamplerConfig")) {
    follows_caller_ = true;
    sampler = unwrap(sampler["wrapped_sampler"]);
  }
  if (holds(sampler, "samplers.v3.TraceIdRatioBasedSamplerConfig")) {
    share_ = mortise::services.environment->compile_fraction(sampler["sampling_percentage"].raw());
    if (share_ == nullptr) sampler.reject("needs sampling_percentage");
  } else if (!holds(sampler, "samplers.v3.AlwaysOnSamplerConfig")) {
    extension.reject("the samplers are always_on, trace_id_ratio_based and parent_based");
  }
}

bool Sampler::samples(const mortise::SpanContext& context, std::optional<bool> by_caller,
                      bool by_host) const {
  if (follows_caller_ && by_caller) return *by_caller;
  if (follows_host_) return by_host && by_caller.value_or(true);
  // The id's first eight bytes, least significant first, so that Envoy picks the same traces.
  return mortise::services.environment->within(share_, le64toh(htobe64(context.trace_high)));
}

}  // namespace opentelemetry
