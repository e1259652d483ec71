// A filter that does what a script says: "EVENT: VERB WORD..., VERB WORD...; EVENT: ...".
//
// The script is the request's x-script-NAME header, or else the config's. Events are the hooks
// ("request.body"), "request.end" and "response.end" after whichever hook ends that message, and
// the callbacks. If the request has an x-trace header, events and notes are logged under its value.
#pragma once

#include <mortise/filter.hpp>

#include "courier.hpp"

namespace scripted {

using mortise::Buffer;
using mortise::Headers;
using Text = std::string_view;

/// It exists while the plugin is loaded.
inline std::optional<Courier> courier;

inline mt_direction direction(Text word) { return word == "request" ? MT_REQUEST : MT_RESPONSE; }

struct ScriptSettings {
  explicit ScriptSettings(const mortise::Setup& setup)
      : name(setup.config["name"].string("a")),
        script(setup.config["script"].string()),
        counted(setup.stat_prefix + "scripted.counted"),
        open("scripted.open") {}

  std::string name;
  std::string script;
  mortise::Counter counted;
  mortise::Gauge open;
};

struct Label {
  explicit Label(const mortise::Setup& setup) : text(setup.config["label"].string()) {}
  std::string text;
};

class Scripted : public mortise::Filter<ScriptSettings, Label> {
 public:
  ~Scripted();

  void on_start();
  mt_verdict on_request_headers(Headers, bool end) { return hook("request", "headers", end); }
  mt_verdict on_request_body(Buffer piece, bool end) { return body("request", piece, end); }
  mt_verdict on_request_trailers(Headers) { return hook("request", "trailers", true); }
  mt_verdict on_response_headers(Headers, bool end) { return hook("response", "headers", end); }
  mt_verdict on_response_body(Buffer piece, bool end) { return body("response", piece, end); }
  mt_verdict on_response_trailers(Headers) { return hook("response", "trailers", true); }
  void on_response_blocked(bool blocked);

  /// Runs the script's rules for this event.
  void fire(Text event);
  void note(const std::string& text) const;

  mt_verdict verdict = MT_CONTINUE;  ///< What the running hook will return.
  Buffer data = nullptr;             ///< What the running body hook was given.
  mortise::Timer timer;
  mortise::Timer producer;
  bool is_blocked = false;

 private:
  mt_verdict body(Text side, Buffer piece, bool end);
  mt_verdict hook(Text side, Text part, bool ends_message);

  Text script_;
  std::string trace_;
  std::string last_event_;
};

/// Carries out one action of a script. Returns false if there is no such verb.
bool act(Scripted& filter, Text verb, Text words);

}  // namespace scripted
