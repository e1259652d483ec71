/* A filter that marks what passes with its version. Tests make other versions, other plugins and
 * faulty ones from this one file, by overwriting `traits` in a copy of its bytes. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mortise/abi.h>

/* tests/e2e/support/plugins.py knows this layout. It is not const, or the compiler would fold it.
 */
enum { TRAIT_SIZE = 32 };
__attribute__((used)) static struct {
  char signature[TRAIT_SIZE];
  char name[TRAIT_SIZE];
  char version[TRAIT_SIZE];
  char provides[TRAIT_SIZE]; /* The filter's name and type. */
  char fault[TRAIT_SIZE];
} traits = {"the marker's traits follow", "marker", "v1", "test.marker", ""};

enum { STATE_VERSION = 7 };

static const mt_host* host;
static const mt_buffer_service* buffers;
static const mt_config_service* configs;
static const mt_http_call_service* calls;
static const mt_stats_service* stats;
static const mt_stream_service* streams;

static atomic_ulong requests_served;
static char inherited[64] = "nothing";

typedef struct settings {
  bool sign_body;
  mt_stat requests;
  mt_stat configs;
} settings;

static bool has_fault(const char* fault) { return strcmp(traits.fault, fault) == 0; }

static void mark(mt_headers* headers) {
  mt_headers_add(headers, mt_cstr(traits.name), mt_cstr(traits.version));
}

/* A write to read-only memory, which no sanitizer catches before the processor does. */
__attribute__((noinline)) static void write_to_a_constant(void) {
  static const char constant[] = "constant";
  char* volatile target = (char*)constant;
  *target = 0;
}

__attribute__((noinline)) static size_t overflow_the_stack(size_t depth) {
  volatile char frame[4096];
  frame[depth % sizeof(frame)] = 1;
  return depth == SIZE_MAX ? 0 : overflow_the_stack(depth + 1) + frame[0];
}

__attribute__((constructor)) static void on_map(void) {
  if (has_fault("crash_in_constructor")) write_to_a_constant();
}

static void on_call_done(mt_filter* filter, void* argument, const mt_call_result* result) {
  (void)argument;
  if (result->status != 200) streams->reset(filter, mt_cstr("callout_failed"));
  mark(streams->headers(filter, MT_REQUEST));
  streams->resume(filter, MT_REQUEST);
}

/* The call has the request's path, so that a test can tell whose it is. */
static mt_verdict call_out(mt_filter* filter, const mt_headers* headers) {
  const mt_call_request request = {.size = sizeof(request),
                                   .cluster = mt_cstr("callouts"),
                                   .headers = mt_headers_create(filter->arena, 4)};
  mt_headers_set_token(request.headers, MT_TOKEN_PATH,
                       mt_headers_find_token(headers, MT_TOKEN_PATH)->value);
  if (calls->call(filter, &request, on_call_done, NULL) != MT_FAILURE_NONE) {
    streams->reset(filter, mt_cstr("callout_failed"));
  }
  return MT_HOLD;
}

static mt_verdict on_request_headers(mt_filter* filter, mt_headers* headers, bool end) {
  (void)end;
  ++requests_served;
  stats->add(((const settings*)filter->config)->requests, 1);
  mark(headers);
  const mt_header* order = mt_headers_find(headers, mt_cstr("x-order"));
  if (order == NULL) return MT_CONTINUE;
  if (mt_equal(order->value, mt_cstr("segfault"))) write_to_a_constant();
  if (mt_equal(order->value, mt_cstr("overflow"))) overflow_the_stack(0);
  if (mt_equal(order->value, mt_cstr("abort"))) abort();
  return mt_equal(order->value, mt_cstr("call")) ? call_out(filter, headers) : MT_CONTINUE;
}

static mt_verdict on_response_headers(mt_filter* filter, mt_headers* headers, bool end) {
  (void)end;
  mark(headers);
  mt_headers_add(headers, mt_cstr("x-inherited"), mt_cstr(inherited));
  if (((const settings*)filter->config)->sign_body) {
    mt_headers_remove_token(headers, MT_TOKEN_CONTENT_LENGTH);
  }
  return MT_CONTINUE;
}

static mt_verdict on_response_body(mt_filter* filter, mt_buffer* data, bool end) {
  if (end && ((const settings*)filter->config)->sign_body) {
    buffers->append(data, mt_cstr(traits.version));
  }
  return MT_CONTINUE;
}

static void* configure(const mt_setup* setup) {
  settings* made = calloc(1, sizeof(settings));
  made->requests = stats->counter(mt_cstr("marker.requests"));
  made->configs = stats->gauge(mt_cstr("marker.configs"));
  stats->add(made->configs, 1);
  if (has_fault("ignore_config")) return made;
  const mt_config* sign_body = configs->field(setup->config, mt_cstr("sign_body"));
  made->sign_body = configs->boolean(sign_body, false);
  if (has_fault("reject_config")) configs->reject(sign_body, mt_cstr("signing is not on offer"));
  return made;
}

static void release(void* config) {
  stats->add(((const settings*)config)->configs, -1);
  free(config);
}

static const char* load(const mt_host* handle, const mt_state* previous) {
  if (has_fault("crash")) write_to_a_constant();
  if (has_fault("exit")) _exit(3);
  while (has_fault("hang")) pause();
  if (has_fault("refuse")) return "the moon is in the wrong phase";
  if (has_fault("refuse_state") && previous) return "the saved state is too old";

  host = handle;
  buffers = host->service(host, MT_BUFFER_SERVICE);
  calls = host->service(host, MT_HTTP_CALL_SERVICE);
  configs = host->service(host, MT_CONFIG_SERVICE);
  stats = host->service(host, MT_STATS_SERVICE);
  streams = host->service(host, MT_STREAM_SERVICE);
  if (previous) {
    snprintf(inherited, sizeof(inherited), "format %u: %.*s", previous->version,
             (int)previous->bytes.size, previous->bytes.data);
  }
  return NULL;
}

static mt_state save(void) {
  static char text[64];
  snprintf(text, sizeof(text), "%s served %lu", traits.version, atomic_load(&requests_served));
  return (mt_state){STATE_VERSION, mt_cstr(text)};
}

static void unload(void) {
  char text[64];
  snprintf(text, sizeof(text), "unloading %s", traits.version);
  host->log(host, MT_LOG_WARNING, mt_cstr(text));
}

const mt_plugin* mortise_plugin(void) {
  static const mt_http_filter filter = {
      .size = sizeof(filter),
      .request = {.headers = on_request_headers},
      .response = {.headers = on_response_headers, .body = on_response_body}};
  static const mt_factory factory = {.size = sizeof(factory),
                                     .interface = MT_HTTP_FILTER,
                                     .name = traits.provides,
                                     .type_url = traits.provides,
                                     .vtable = &filter,
                                     .configure = configure,
                                     .release = release};
  static const mt_factory* const factories[] = {&factory, NULL};
  static mt_plugin plugin = {MT_PLUGIN_HEAD,         .name = traits.name, .version = traits.version,
                             .factories = factories, .load = load,        .save = save,
                             .unload = unload};
  if (has_fault("abi_major")) plugin.abi_major = MT_ABI_MAJOR + 1;
  if (has_fault("abi_minor")) plugin.abi_minor = MT_ABI_MINOR + 1;
  return has_fault("null_entry") ? NULL : &plugin;
}
