#pragma once

#include "head_writer.hpp"

namespace http1 {

/// Frames the body of one outgoing message.
class BodyWriter {
 public:
  /// For a message that cannot have a body: whatever it is given is dropped.
  BodyWriter() = default;

  /// Chooses the framing from the message's first part.
  BodyWriter(const mortise::OutgoingHeaders& headers, const mt_part& first,
             const Settings& settings, bool may_chunk);

  /// For a tunnel, whose bytes go as they are.
  static BodyWriter unframed() {
    BodyWriter writer;
    writer.framing_ = Framing::kUntilClose;
    return writer;
  }

  Framing framing() const { return framing_; }

  /// Counts a part, and says whether it can be written. Asking before the head is written keeps a
  /// bad message that came in one part off the wire altogether.
  [[nodiscard]] bool admit(const mt_part& part);

  void write(const mt_part& part, mortise::Buffer output, const Settings& settings) const;

 private:
  Framing framing_ = Framing::kNoBody;
  mortise::BodyLength length_;
};

}  // namespace http1
