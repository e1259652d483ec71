#pragma once

#include <string>

#include <mortise/abi/http_filter.h>

#include "plugin/instance.hpp"

namespace mortise::http {

/// One entry of `http_filters`.
struct FilterSpec {
  std::string name;  ///< As the config calls it.
  plugin::InstancePtr instance;
  mt_http_filter vtable;
};

}  // namespace mortise::http
