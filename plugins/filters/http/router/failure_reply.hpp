#pragma once

#include <string>
#include <string_view>

#include <mortise/abi/upstream.h>

namespace router {

struct FailureReply {
  unsigned status;
  std::string body;
  std::string details;
};

/// What a client is told when its request got no whole response, in Envoy's words.
FailureReply describe(mt_failure failure, std::string_view cause);

}  // namespace router
