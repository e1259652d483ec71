#pragma once

#include <string>
#include <string_view>

#include <mortise/abi/record.h>
#include <mortise/abi/upstream.h>

namespace router {

/// What a client is told when its request got no whole response, in Envoy's words.
struct FailureReply {
  unsigned status;
  mt_flag flag;
  std::string body;
  std::string details;
  std::string_view marker = {};  ///< A header to set to "true", or nothing.
};

enum class Deadline { route, per_try, per_try_idle };

FailureReply describe(mt_failure failure, std::string_view cause, bool response_began);

/// A gRPC client is told which timer it was, since the status alone looks like its own deadline.
FailureReply describe(Deadline deadline, bool grpc);

}  // namespace router
