#pragma once

#include <map>

#include <mortise/config.hpp>

namespace redis_proxy {

/// How a command is served.
enum class Shape : uint8_t {
  keyed,    ///< Whole, by the node of its first argument.
  script,   ///< Whole, by the node of its third argument.
  gather,   ///< MGET: a GET for each key.
  scatter,  ///< MSET: a SET for each pair.
  sum,      ///< Once for each key, and the replies are added up.
};

struct CommandKind {
  CommandKind(const std::string& stat_prefix, Shape shape, bool reads);

  Shape shape;
  bool only_reads;
  mortise::Counter total;
  mortise::Counter successes;
  mortise::Counter errors;
  mortise::Histogram latency;
};

/// The commands that are passed on to a node.
class CommandTable {
 public:
  CommandTable(const std::string& stat_prefix, mortise::Config custom_commands);

  /// Null if it is not supported. `name` is in lower case.
  const CommandKind* find(std::string_view name) const;

 private:
  std::map<std::string, CommandKind, std::less<>> kinds_;
};

}  // namespace redis_proxy
