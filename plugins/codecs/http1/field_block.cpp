#include "field_block.hpp"

namespace http1 {
namespace {

/// Maps each character of a name to its lower case, and all others to 0.
constexpr auto kLowerName = [] {
  std::array<char, 256> table{};
  for (char c = '!'; c <= '~'; ++c) {
    if (!mortise::kTokenCharacters.has(c)) continue;
    table[static_cast<unsigned char>(c)] = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  }
  return table;
}();

}  // namespace

FieldBlock::FieldBlock(mortise::Buffer input, const LineScanner& found, mt_arena& arena)
    : arena_(arena),
      next_(static_cast<char*>(mt_arena_alloc(&arena, found.size()))),
      end_(next_ + found.size()),
      lines_left_(found.lines() - 1) {
  char* copied = next_;
  for (const mt_slice* slice = input.slices().data(); copied != end_; ++slice) {
    copied = std::copy_n(slice->data, std::min<size_t>(slice->size, end_ - copied), copied);
  }
  input.drain(found.size());
}

void FieldBlock::keep_spelling() {
  original_end_ = mortise::view(mt_arena_copy(&arena_, mortise::str({next_, end_}))).end();
}

// The block ends with a line end, which stops every scan below.

std::optional<std::string_view> FieldBlock::take_line() {
  const std::string_view line(next_, mortise::find_text_end(next_, end_));
  if (std::string_view(line.end(), kLineEnd.size()) != kLineEnd) return std::nullopt;
  next_ += line.size() + kLineEnd.size();
  --lines_left_;
  return line;
}

bool FieldBlock::take_field(mt_header& field) {
  char* const name = next_;
  size_t size = 0;
  while (const char lower = kLowerName[static_cast<unsigned char>(name[size])]) {
    name[size++] = lower;
  }
  // This also refuses a folded line, and a space before the colon.
  if (size == 0 || name[size] != ':') return false;
  next_ += size + 1;

  const std::optional<std::string_view> value = take_line();
  if (!value) return false;
  field.name = {name, size};
  field.value = mortise::str(mortise::trim(*value));
  field.spelling = original_end_ ? original_end_ - (end_ - name) : nullptr;
  field.token = mt_token_of(field.name);
  return true;
}

}  // namespace http1
