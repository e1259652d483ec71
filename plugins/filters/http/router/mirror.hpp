#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include <mortise/owner.hpp>

namespace router {

/// An envoy.config.route.v3.RouteAction.RequestMirrorPolicy.
struct MirrorPolicy {
  explicit MirrorPolicy(mortise::Config config);

  std::string cluster;
  std::string cluster_header;
  const mt_fraction* fraction;
  const mt_header_edits* edits;
  std::string host;
  bool marks_host;
  std::optional<bool> sampled;
};

class Mirror;

/// The copies of one request. Each is a job, which goes on alone once it has the whole request and
/// is abandoned if the stream ends sooner. None ever slows the client.
class Mirrors {
 public:
  struct Request {
    mortise::Headers headers;
    std::string_view authority;  ///< As it was before an endpoint's name replaced it.
    bool end;
    std::chrono::milliseconds timeout;
  };

  Mirrors() = default;
  Mirrors(const Mirrors&) = delete;
  Mirrors& operator=(const Mirrors&) = delete;
  ~Mirrors();

  void start(mt_filter* filter, std::span<const MirrorPolicy> policies, const Request& request);

  /// Leaves the part as it is.
  void send(const mt_part& part);

 private:
  /// Those that await more of the request. A mirror that ends clears its own place.
  std::span<Mirror*> unfinished_;
};

}  // namespace router
