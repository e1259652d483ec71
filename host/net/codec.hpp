#pragma once

#include <memory>
#include <vector>

#include <mortise/abi/codec.h>

#include "plugin/builder.hpp"
#include "plugin/pin.hpp"

namespace mortise::net {

/// A configured codec plugin.
struct Codec {
  static const char* name_of(mt_protocol protocol) {
    return protocol == MT_HTTP2 ? "mortise.codecs.http2" : "mortise.codecs.http1";
  }

  /// `options` is the protocol's options message, which may be absent.
  static std::shared_ptr<const Codec> build(plugin::Builder& builder, mt_protocol protocol,
                                            const config::Node& options,
                                            std::string_view stat_prefix = {});

  /// The absence of a codec, for clients: see MT_UPSTREAM_BYTES.
  static const std::shared_ptr<const Codec>& bytes();

  void* config() const { return instance ? instance->config() : nullptr; }
  std::vector<const plugin::Generation*> generations() const {
    if (!instance) return {};
    return {&instance->generation()};
  }

  plugin::InstancePtr instance;
  mt_codec vtable;
};

using CodecRef = plugin::PinRef<Codec>;

/// Points a worker's reference at `codec`, and returns whether that changed it. The same instance
/// is no change, and nor is the same code with `same_options`, so its connections are left alone.
bool replace_codec(CodecRef& current, const std::shared_ptr<const Codec>& codec,
                   bool same_options = false);

}  // namespace mortise::net
