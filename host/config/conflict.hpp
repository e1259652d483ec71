#pragma once

#include "config/value.hpp"

namespace mortise::config {

/// A resource is good in itself, but another holds something that it needs. It is tried again after
/// the rest of its update.
class Conflict : public Error {
 public:
  explicit Conflict(const Error& error) : Error(error) {}
};

}  // namespace mortise::config
