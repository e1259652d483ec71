// The parts of an OpenTelemetryConfig that are extensions of their own in Envoy.
#pragma once

#include <optional>

#include "otlp.hpp"

namespace opentelemetry {

/// What describes the proxy: `service_name`, and what the `resource_detectors` find.
Attributes read_resource(const mortise::Config& config);

class Sampler {
 public:
  /// Without a config it follows the host, unless the caller has declined.
  explicit Sampler(mortise::Config extension);

  bool samples(const mortise::SpanContext& context, std::optional<bool> by_caller,
               bool by_host) const;

 private:
  bool follows_caller_ = false;
  bool follows_host_;
  const mt_fraction* share_ = nullptr;  ///< Null for all.
};

}  // namespace opentelemetry
