#pragma once

#include <string>
#include <vector>

#include "io/descriptor.hpp"

namespace mortise::plugin {

/// A plugin file's contents at one moment. Whatever happens to the file afterwards changes nothing.
struct PluginFile {
  /// Throws Refusal if the file cannot be read, can be changed by other users, or is not a whole
  /// shared object for this machine.
  static PluginFile read(const std::string& path);

  /// A sealed copy in memory, which is what gets loaded. It needs no directory that allows
  /// execution.
  io::Descriptor stage() const;

  std::string path;
  std::string bytes;
  std::string hash;  ///< SHA-256, in hexadecimal.
};

/// The *.so files in a directory, in order. Throws Refusal if it cannot be listed.
std::vector<std::string> list_plugin_files(const std::string& directory);

/// The name by which this process, and a debugger, can open a staged copy. The loader knows an
/// image by its name, so the descriptor must stay open for as long as the image is mapped.
std::string staged_name(int descriptor);

}  // namespace mortise::plugin
