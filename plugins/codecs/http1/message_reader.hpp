#pragma once

#include "head_parser.hpp"

namespace http1 {

/// Takes one message after another from the input: first a head, which the caller parses, and then
/// the body that the head announced.
class MessageReader {
 public:
  explicit MessageReader(const mt_link& link) : link_(link) {}

  bool in_head() const { return step_ == Step::kHead; }
  bool in_body() const { return !in_head() && !finished(); }
  bool finished() const { return step_ == Step::kFinished; }

  /// Set once the message is finished, if it had any.
  mt_headers* trailers() const { return trailers_; }

  void expect_head();
  void expect_body(Framing framing, uint64_t length = 0);

  /// Sets `block` if a whole head or trailer section has arrived.
  Verdict read_block(mortise::Buffer input, mt_arena& arena, std::optional<FieldBlock>& block);

  /// Moves as much of the body as has arrived to the exchange.
  Verdict read_body(mortise::Buffer input, bool eof, mt_exchange& exchange);

 private:
  enum class Step {
    kHead,
    kSizedBody,
    kBodyUntilClose,
    kChunkSize,
    kChunkData,
    kChunkEnd,
    kTrailers,
    kFinished
  };

  /// Each of these either completes its step, or needs more input.
  Verdict read_step(mortise::Buffer input, bool eof, mt_exchange& exchange);
  void read_data(mortise::Buffer input, mortise::Buffer body, Step next);
  Verdict read_chunk_size(mortise::Buffer input);
  Verdict read_chunk_end(mortise::Buffer input);
  Verdict read_trailers(mortise::Buffer input, mt_arena& arena);

  const mt_link& link_;
  Step step_ = Step::kHead;
  LineScanner scanner_;
  uint64_t remaining_ = 0;  ///< Of the sized body, or of the chunk.
  mt_headers* trailers_ = nullptr;
};

}  // namespace http1
