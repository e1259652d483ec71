// Envoy's runtime: values that operators change while the proxy runs.
#pragma once

#include <map>
#include <optional>

#include "config/node.hpp"

namespace mortise::config {

struct RuntimeValue {
  explicit RuntimeValue(std::string spelt);
  explicit RuntimeValue(const Value& value);

  std::string text;
  std::optional<double> number;
  std::optional<bool> boolean;
  std::optional<std::pair<uint64_t, uint64_t>> fraction;  ///< Numerator and denominator.
};

using RuntimeValues = std::map<std::string, RuntimeValue, std::less<>>;

/// The keys of a Struct, with those of nested ones joined by dots.
RuntimeValues read_runtime_values(const Node& layer);

/// [main] Replaces what every thread sees.
void publish_runtime(RuntimeValues values);

/// [any] Null if the key is unset. Valid until this thread's next look-up.
const RuntimeValue* find_runtime(std::string_view key);

inline double runtime_number(std::string_view key, double fallback) {
  const RuntimeValue* value = find_runtime(key);
  return value ? value->number.value_or(fallback) : fallback;
}

/// A share of requests, which a runtime key may override.
class Fraction {
 public:
  /// From a FractionalPercent or a RuntimeFractionalPercent.
  explicit Fraction(const Node& node);
  Fraction(const Node& fraction, std::string runtime_key);
  Fraction(uint64_t numerator, uint64_t denominator, std::string runtime_key)
      : numerator_(numerator), denominator_(denominator), key_(std::move(runtime_key)) {}

  bool includes(uint64_t random) const {
    const auto [numerator, denominator] = current();
    return random % denominator < numerator;
  }
  /// For a number from 0 to a million, which keeps its place in the range whatever the denominator.
  bool includes_per_million(uint64_t number) const {
    const auto [numerator, denominator] = current();
    return number * denominator < numerator * 1'000'000;
  }
  uint64_t per_million() const { return numerator_ * (1'000'000 / denominator_); }

 private:
  std::pair<uint64_t, uint64_t> current() const;

  uint64_t numerator_;
  uint64_t denominator_;
  std::string key_;
};

}  // namespace mortise::config
