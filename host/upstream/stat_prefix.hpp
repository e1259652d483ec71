#pragma once

#include "config/node.hpp"
#include "io/text.hpp"

namespace mortise::upstream {

/// Such as "cluster.web.".
inline std::string stat_prefix_of(const config::Node& cluster) {
  return io::concat("cluster.", cluster["alt_stat_name"].string(cluster["name"].string()), '.');
}

}  // namespace mortise::upstream
