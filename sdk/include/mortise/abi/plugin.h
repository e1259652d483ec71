/* A plugin's entry point, its factories and its life cycle.
 *
 * A plugin exports one symbol, `mortise_plugin`, and imports none from the host. Each load of a
 * file is a generation with its own copy of the globals, and generations run side by side while the
 * old one drains. A plugin is trusted code: it runs in the proxy's process with all its rights.
 */
#ifndef MORTISE_ABI_PLUGIN_H
#define MORTISE_ABI_PLUGIN_H

#include "config.h"
#include "owner.h"

typedef enum mt_log_level {
  MT_LOG_TRACE,
  MT_LOG_DEBUG,
  MT_LOG_INFO,
  MT_LOG_WARNING,
  MT_LOG_ERROR
} mt_log_level;

/* Sized. One generation's handle on the host, valid until `unload` returns. */
typedef struct mt_host {
  size_t size;
  uint64_t generation; /* 1 for the plugin's first load, and counting up. */

  /* [any] The table of the service with this id, or null. Tables last for ever. */
  const void* (*service)(const struct mt_host* host, const char* id);

  /* [any] Writes one log line under the plugin's name. Control characters are escaped. */
  void (*log)(const struct mt_host* host, mt_log_level level, mt_str message);
} mt_host;

/* Sized. What a factory is configured from. */
typedef struct mt_setup {
  size_t size;
  const mt_config* config; /* Null if the user gave none. */
  mt_str stat_prefix;      /* Where its stats belong, such as "http.ingress.". */
} mt_setup;

/* Sized. One extension. The host finds it by type URL, or by name when the config has no type. */
typedef struct mt_factory {
  size_t size;
  const char* interface; /* Such as MT_HTTP_FILTER. */
  const char* name;      /* Such as "envoy.filters.http.router". */
  const char* type_url;  /* Or null. */
  const void* vtable;    /* The struct that the interface's header describes. */

  /* [main] Optional. Returns the config object that the vtable's functions receive. All workers
   * share it, so it is immutable or synchronized. To fail, call the config service's `reject`. */
  void* (*configure)(const mt_setup* setup);

  /* [main] Optional. Frees a non-null config object, rejected or not, once nothing uses it. */
  void (*release)(void* config);

  /* [main] Optional, for work in the background. `start` runs when the config object goes into
   * service, which `--mode validate` never does. `stop` runs when only jobs and tickets still use
   * it; the owner's work has been cancelled, but it may start a last job. The owner has no `state`.
   */
  void (*start)(mt_owner* owner);
  void (*stop)(mt_owner* owner);
} mt_factory;

/* Frozen. What a generation hands to its successor. The plugin chooses what `version` means. */
typedef struct mt_state {
  uint32_t version;
  mt_str bytes;
} mt_state;

/* Sized, after the two version fields, which never move. All hooks are optional. */
typedef struct mt_plugin {
  uint32_t abi_major; /* MT_ABI_MAJOR */
  uint32_t abi_minor; /* MT_ABI_MINOR */
  size_t size;
  const char* name; /* Letters, digits, '_', '-' and '.'. A file of the same name replaces it. */
  const char* version;
  const mt_factory* const* factories; /* Ends with a null. */

  /* [main] Runs before any other hook. `previous` is what the generation being replaced saved, or
   * null. Returns null, or a message that refuses the load. It also runs once in a trial process
   * before each real load, so it should change nothing outside the process. */
  const char* (*load)(const mt_host* host, const mt_state* previous);

  /* [main] Returns the state to hand over; the host copies it at once. This generation is still
   * serving, and will go on doing so if the reload fails. */
  mt_state (*save)(void);

  /* [main] Runs last, if `load` succeeded. It must join any thread that the plugin started. */
  void (*unload)(void);
} mt_plugin;

/* The first three fields of an mt_plugin initializer. */
#define MT_PLUGIN_HEAD \
  .abi_major = MT_ABI_MAJOR, .abi_minor = MT_ABI_MINOR, .size = sizeof(mt_plugin)

#ifdef __cplusplus
extern "C" {
#endif

/* [main] The entry point. The result must stay valid while the plugin is loaded. */
__attribute__((visibility("default"))) const mt_plugin* mortise_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
