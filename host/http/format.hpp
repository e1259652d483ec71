#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/node.hpp"
#include "http/stream_info.hpp"

namespace mortise::http {

/// Text with Envoy's %OPERATORS% in it.
class Format {
 public:
  /// Throws config::Error for an operator that is unknown or malformed.
  explicit Format(const config::Node& text);

  /// The text for one stream. It is valid until this thread's next call.
  std::string_view expand(const StreamInfo& info) const;

 private:
  using Operator = std::function<void(const StreamInfo&, std::string& output)>;

  struct Piece {
    std::string literal;
    Operator append;  ///< After the literal; or empty.
    size_t longest = SIZE_MAX;
  };

  static Operator find_operator(const std::string& name, const std::string& argument,
                                const config::Node& place);

  std::vector<Piece> pieces_;
};

}  // namespace mortise::http
