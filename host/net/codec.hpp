#pragma once

#include <memory>
#include <vector>

#include <mortise/abi/codec.h>

#include "plugin/builder.hpp"
#include "plugin/pin.hpp"

namespace mortise::net {

/// A configured codec plugin.
struct Codec {
  /// `options` is the protocol's options message, which may be absent.
  static std::shared_ptr<const Codec> build(plugin::Builder& builder, mt_protocol protocol,
                                            const config::Node& options);

  std::vector<const plugin::Generation*> generations() const { return {&instance->generation()}; }

  plugin::InstancePtr instance;
  mt_codec vtable;
};

using CodecRef = plugin::PinRef<Codec>;

/// Points a worker's reference at `codec`, and returns whether that changed it. A codec that was
/// built again from the same instance is no change, so its connections are left alone.
bool replace_codec(CodecRef& current, const std::shared_ptr<const Codec>& codec);

}  // namespace mortise::net
