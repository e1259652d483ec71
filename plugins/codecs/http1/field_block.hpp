#pragma once

#include <mortise/codec.hpp>

#include "line_scanner.hpp"
#include "message.hpp"

namespace http1 {

/// A head or a trailer section, moved from the input to the arena and then parsed in place, so that
/// headers are views of this one copy.
class FieldBlock {
 public:
  /// Takes the lines that `found` has found at the front of `input`.
  FieldBlock(mortise::Buffer input, const LineScanner& found, mt_arena& arena);

  mt_arena& arena() const { return arena_; }

  /// The lines that are left, apart from the empty one.
  uint32_t lines_left() const { return lines_left_; }

  /// Gives the fields that are taken from now on their `spelling`.
  void keep_spelling();

  /// Takes the rest of the line. Nothing if it has a control character.
  std::optional<std::string_view> take_line();

  /// Takes a field, and puts its name in lower case. False if the line is not a field.
  [[nodiscard]] bool take_field(mt_header& field);

 private:
  mt_arena& arena_;
  char* next_;
  const char* end_;
  uint32_t lines_left_;
  const char* original_end_ = nullptr;  ///< Of a copy whose names keep their case.
};

}  // namespace http1
