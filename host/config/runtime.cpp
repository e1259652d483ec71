#include "config/runtime.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "config/bind.hpp"
#include "config/scalars.hpp"
#include "io/text.hpp"

namespace mortise::config {
namespace {

struct Published {
  std::mutex mutex;
  std::shared_ptr<const RuntimeValues> values;
  std::atomic<uint64_t> version = 0;
} published;

uint64_t denominator_named(std::string_view name) {
  const std::string lower = io::to_lower(name);
  return lower == "million" ? 1'000'000 : lower == "ten_thousand" ? 10'000 : 100;
}

std::optional<std::pair<uint64_t, uint64_t>> fraction_in(const Value& value) {
  const Value* numerator = value.find("numerator");
  const Value* denominator = value.find("denominator");
  if (!numerator && !denominator) return std::nullopt;
  return std::pair(numerator ? std::max<int64_t>(numerator->integer, 0) : 0,
                   denominator_named(denominator ? denominator->text : ""));
}

void flatten(const Value& value, const std::string& key, RuntimeValues& values) {
  if (value.kind != Value::Kind::message || (!key.empty() && fraction_in(value))) {
    values.insert_or_assign(key, RuntimeValue(value));
    return;
  }
  for (const auto& child : value.children) {
    flatten(*child, key.empty() ? child->key : io::concat(key, '.', child->key), values);
  }
}

}  // namespace

RuntimeValue::RuntimeValue(std::string spelt)
    : text(std::move(spelt)), number(parse_real(text)), boolean(parse_boolean(text)) {
  if (!text.starts_with('{')) return;
  try {
    fraction = fraction_in(*parse(text, "runtime", "envoy.type.v3.FractionalPercent"));
  } catch (const Error&) {
    fraction.reset();  // It is only text, then.
  }
}

RuntimeValue::RuntimeValue(const Value& value)
    : RuntimeValue(value.is_container() ? to_json(value) : value.text) {}

RuntimeValues read_runtime_values(const Node& layer) {
  RuntimeValues values;
  layer.accept();
  if (layer) flatten(*layer.value(), "", values);
  return values;
}

void publish_runtime(RuntimeValues values) {
  const std::scoped_lock lock(published.mutex);
  published.values = values.empty() ? nullptr : std::make_shared<RuntimeValues>(std::move(values));
  ++published.version;
}

const RuntimeValue* find_runtime(std::string_view key) {
  thread_local std::shared_ptr<const RuntimeValues> values;
  static constinit thread_local uint64_t version = 0;
  if (version != published.version.load(std::memory_order_relaxed)) {
    const std::scoped_lock lock(published.mutex);
    values = published.values;
    version = published.version;
  }
  if (!values) return nullptr;
  const auto found = values->find(key);
  return found == values->end() ? nullptr : &found->second;
}

Fraction::Fraction(const Node& node)
    : Fraction(node["default_value"] ? node["default_value"] : node, node["runtime_key"].string()) {
}

Fraction::Fraction(const Node& fraction, std::string runtime_key)
    : Fraction(fraction["numerator"].integer(), denominator_named(fraction["denominator"].string()),
               std::move(runtime_key)) {}

std::pair<uint64_t, uint64_t> Fraction::current() const {
  if (const RuntimeValue* value = key_.empty() ? nullptr : find_runtime(key_)) {
    if (value->fraction) return *value->fraction;
    // A plain number is a percentage.
    if (value->number)
      return {static_cast<uint64_t>(std::clamp(*value->number, 0.0, 100.0) * 100), 10'000};
  }
  return {numerator_, denominator_};
}

}  // namespace mortise::config
