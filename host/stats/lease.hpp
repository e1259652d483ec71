#pragma once

#include <memory>
#include <string_view>

namespace mortise::stats {

/// Ties the groups with exactly this prefix to the life of something that can go, such as a
/// cluster. When the last lease on a prefix ends, its groups are no longer listed and their cells
/// are used again. So take it before making them, and do not use them after. Any thread may let go
/// of it.
std::shared_ptr<void> lease(std::string_view prefix);

}  // namespace mortise::stats
