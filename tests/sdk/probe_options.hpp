#pragma once

#include <mortise/harness.hpp>

inline mortise::Harness::Options probe_options(const std::string& settings = "label: plain") {
  return {.plugin = PROBE,
          .filters = "[{name: probe, typed_config: {'@type': type.googleapis.com/test.Probe, " +
                     settings + "}}]",
          .clusters = {"side"}};
}

inline mortise::Message get(const std::string& path) { return {.headers = {{":path", path}}}; }
