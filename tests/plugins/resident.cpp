// A plugin that the loader cannot unmap, because a thread still owes it a destructor call.
#include <mortise/abi/plugin.h>

namespace {

struct Lingering {
  ~Lingering() { uses = 0; }
  volatile int uses = 0;
};

const char* load(const mt_host*, const mt_state*) {
  thread_local Lingering lingering;
  lingering.uses = 1;
  return nullptr;
}

}  // namespace

const mt_plugin* mortise_plugin() {
  static const mt_plugin plugin{MT_PLUGIN_HEAD, .name = "resident", .version = "v1", .load = load};
  return &plugin;
}
