#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace mortise::admin {

/// A request's query parameters, decoded.
class Query : public std::map<std::string, std::string> {
 public:
  /// The parameter's value, or nothing.
  std::string get(const std::string& name) const { return contains(name) ? at(name) : ""; }
  /// Whether a switch is given, bare or with any value but "false" and "0".
  bool has(const std::string& name) const {
    return contains(name) && at(name) != "false" && at(name) != "0";
  }
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=UTF-8";
};

/// One path of the admin interface.
struct Page {
  enum class Effect { reads, changes };

  std::string path;
  std::string summary;
  Effect effect;
  /// Runs on one of the admin server's threads, so it reaches the main thread through io::ask.
  std::function<Response(const Query&)> serve;
};

using Pages = std::vector<Page>;

/// Makes a page's `serve` from one that must run on the calling thread, which is the main one.
std::function<Response(const Query&)> on_main_thread(std::function<Response(const Query&)> serve);

}  // namespace mortise::admin
