#pragma once

#include "io/text.hpp"
#include "mortise/abi/http_filter.h"
#include "plugin/instance.hpp"

namespace mortise::http {

/// One entry of `http_filters`.
struct FilterSpec {
  /// Refuses per-route config that is not this filter's own, which it would cast to its own type.
  void expect_companion(const plugin::Instance& other, const config::Node& place) const {
    const std::string_view own_name = instance->factory().name;
    if (&other.generation() == &instance->generation() && own_name == other.factory().name) return;
    place.fail_type(
        io::concat("is config for ", other.factory().name, ", but this filter is ", own_name));
  }

  std::string name;  ///< As the config calls it.
  plugin::InstancePtr instance;
  mt_http_filter vtable;
  bool disabled;  ///< Unless a route enables it.
};

}  // namespace mortise::http
