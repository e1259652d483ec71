#include <mortise/filter.hpp>

namespace {

// Read once from the filter's config, and shared by all workers.
struct Greeting {
  explicit Greeting(const mortise::Setup& setup)
      : text("hello, " + setup.config["audience"].string("stranger")) {}

  std::string text;
};

// One of these is made for each request.
struct Greeter : mortise::Filter<Greeting> {
  mt_verdict on_response_headers(mortise::Headers headers, bool /*end*/) const {
    headers.set("x-greeting", settings().text);
    return MT_CONTINUE;
  }
};

}  // namespace

MORTISE_PLUGIN(.name = "@NAME@", .version = "0.1.0",
               .factories = {mortise::http_filter<Greeter>(
                   "@NAME@", "type.googleapis.com/plugins.@IDENTIFIER@.Config")})
