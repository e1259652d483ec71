#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

constexpr std::array<std::string_view, 10> kLayers{
    "io", "config", "stats", "plugin", "net", "upstream", "http", "xds", "admin", "server"};

TEST_CASE("a folder of the host includes only from the folders below it") {
  constexpr std::string_view kInclude = "#include \"";
  const std::filesystem::path host = MORTISE_SOURCE_DIR "/host";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(host)) {
    const std::string folder = *entry.path().lexically_relative(host).begin();
    const auto* own = std::ranges::find(kLayers, folder);
    if (own == kLayers.end() || !entry.is_regular_file()) continue;

    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(kInclude)) continue;
      const std::string used = line.substr(kInclude.size(), line.find('/') - kInclude.size());
      CAPTURE(entry.path());
      CHECK_MESSAGE(std::find(own + 1, kLayers.end(), used) == kLayers.end(), line);
    }
  }
}

}  // namespace
