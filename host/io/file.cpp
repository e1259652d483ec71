#include "io/file.hpp"

#include <fcntl.h>

#include <array>

#include "io/descriptor.hpp"

namespace mortise::io {

std::string read_all(int descriptor, size_t limit) {
  std::string bytes;
  std::array<char, 65536> chunk;
  while (const size_t size = check(::read(descriptor, chunk.data(), chunk.size()), "read")) {
    if (bytes.size() + size > limit) throw std::system_error(EFBIG, std::generic_category());
    bytes.append(chunk.data(), size);
  }
  return bytes;
}

std::string read_file(const std::string& path, size_t limit) {
  const Descriptor file(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"));
  return read_all(file.get(), limit);
}

}  // namespace mortise::io
