// Stats whose values are text, such as a config's version. Any thread may use them.
#pragma once

#include <map>
#include <string>

namespace mortise::stats {

void set_text(const std::string& name, const std::string& text);
std::map<std::string, std::string> texts();

}  // namespace mortise::stats
