// Writing a tracer: ids, W3C's trace context, and the factory. See abi/tracer.h.
#pragma once

#include <array>
#include <new>
#include <optional>

#include "headers.hpp"
#include "plugin.hpp"

namespace mortise {

/// Random, and never 0.
MORTISE_PRIVATE inline uint64_t new_trace_number() {
  const uint64_t bits = services.environment->random();
  return bits ? bits : 1;
}

/// Where a span stands in its trace.
struct SpanContext {
  uint64_t trace_high = 0;  ///< 0 in a 64-bit trace id.
  uint64_t trace_low = 0;
  uint64_t id = 0;
  uint64_t parent = 0;  ///< 0 for none.
};

/// A header's value or an id, built without allocation. It holds 96 bytes, and drops any more.
class IdText {
 public:
  IdText& add(std::string_view text) {
    size_ += text.copy(bytes_.data() + size_, bytes_.size() - size_);
    return *this;
  }

  /// Adds 16 hexadecimal digits.
  IdText& add(uint64_t number) {
    std::array<char, 16> digits{};
    for (size_t i = digits.size(); i-- > 0; number >>= 4) {
      digits[i] = "0123456789abcdef"[number & 15];
    }
    return add({digits.data(), digits.size()});
  }

  operator std::string_view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 96> bytes_;
  size_t size_ = 0;
};

/// Reads up to 16 hexadecimal digits, and nothing else.
inline bool read_hex(std::string_view text, uint64_t& number) {
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number, 16);
  return text.size() <= 16 && error == std::errc() && end == last;
}

/// Reads a trace id of up to 32 digits.
inline bool read_trace_id(std::string_view text, SpanContext& context) {
  if (text.size() <= 16) return read_hex(text, context.trace_low);
  return read_hex(text.substr(0, text.size() - 16), context.trace_high) &&
         read_hex(text.substr(text.size() - 16), context.trace_low);
}

/// W3C's `traceparent` header.
struct Traceparent {
  static std::optional<Traceparent> parse(std::string_view text) {
    if (text.size() != 55 || text[2] != '-' || text[35] != '-' || text[52] != '-') return {};
    SpanContext context;
    uint64_t version = 0;
    uint64_t flags = 0;
    if (!read_hex(text.substr(0, 2), version) || !read_trace_id(text.substr(3, 32), context) ||
        !read_hex(text.substr(36, 16), context.id) || !read_hex(text.substr(53), flags)) {
      return {};
    }
    if ((context.trace_high | context.trace_low) == 0 || context.id == 0) return {};
    return Traceparent{context, (flags & 1) != 0};
  }

  IdText text() const {
    IdText text;
    text.add("00-").add(context.trace_high).add(context.trace_low).add("-").add(context.id);
    return text.add(sampled ? "-01" : "-00");
  }

  SpanContext context;
  bool sampled;
};

/// The factory of a `Tracer`, which is constructed from a Setup and has:
///   Span    a type derived from mt_span, with a trivial destructor;
///   void begin(Span&, const mt_span_start&) const;
///   void inject(const Span&, Headers request) const;
///   void finish(mt_owner*, const Span&, const mt_span_report&).
/// They must not throw.
template <typename Tracer>
MORTISE_PRIVATE mt_factory tracer_factory(const char* name, const char* type_url) {
  using Span = typename Tracer::Span;
  static_assert(std::is_trivially_destructible_v<Span> && alignof(Span) <= MT_ARENA_ALIGNMENT);
  static constexpr mt_tracer kTracer{
      .size = sizeof(mt_tracer),
      .start = [](void* config, const mt_span_start* start) noexcept -> mt_span* {
        auto* span = new (mt_arena_alloc(start->arena, sizeof(Span))) Span{};
        static_cast<const Tracer*>(config)->begin(*span, *start);
        return span;
      },
      .inject =
          [](void* config, const mt_span* span, mt_headers* request) noexcept {
            static_cast<const Tracer*>(config)->inject(*static_cast<const Span*>(span), request);
          },
      .finish =
          [](mt_owner* owner, const mt_span* span, const mt_span_report* report) noexcept {
            static_cast<Tracer*>(owner->config)
                ->finish(owner, *static_cast<const Span*>(span), *report);
          }};
  return factory<Tracer>(MT_TRACER, name, type_url, &kTracer);
}

}  // namespace mortise
