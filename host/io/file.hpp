#pragma once

#include <cstddef>
#include <string>

namespace mortise::io {

/// All that can be read from a descriptor or a file. Throws std::system_error, with EFBIG past
/// `limit` bytes.
std::string read_all(int descriptor, size_t limit);
std::string read_file(const std::string& path, size_t limit);

}  // namespace mortise::io
