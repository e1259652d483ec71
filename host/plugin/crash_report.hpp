// On a fatal signal: a stack trace on standard error that names the plugin at fault.
#pragma once

#include <cstddef>
#include <string>

namespace mortise::plugin {

void install_crash_reporter();

/// Gives the calling thread a stack for the report, in case its own has overflowed.
void reserve_crash_stack();

/// Tells the report what to call a loaded image, for as long as this object exists.
class ImageLabel {
 public:
  ImageLabel(std::string loader_name, std::string description);
  ImageLabel(const ImageLabel&) = delete;
  ImageLabel& operator=(const ImageLabel&) = delete;
  ~ImageLabel();

  const std::string loader_name;
  const std::string description;
};

}  // namespace mortise::plugin
