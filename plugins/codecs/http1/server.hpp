#pragma once

#include "session.hpp"

namespace http1 {

/// Reads requests and writes responses.
class Server final : public Session {
 public:
  using Session::Session;

  mt_receive_result receive(mortise::Buffer input, bool eof) override;

 private:
  Verdict read_head(FieldBlock& block) override;
  void report(const Fault& fault) override;
  bool write_head(const mt_part& part) override;

  void write_interim_head(const mortise::OutgoingHeaders& headers);
  void write_framing(const mortise::OutgoingHeaders& headers, HeadWriter& writer) const;
  bool must_close(const mt_part& first) const;
};

}  // namespace http1
