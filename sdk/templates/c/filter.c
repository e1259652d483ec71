#include <stdio.h>
#include <stdlib.h>

#include <mortise/abi.h>

static const mt_config_service* config;

static const char* load(const mt_host* host, const mt_state* previous) {
  (void)previous;
  config = host->service(host, MT_CONFIG_SERVICE);
  return NULL;
}

/* Reads the filter's config once. All workers share the result. */
static void* configure(const mt_setup* setup) {
  const mt_config* field = config->field(setup->config, mt_cstr("audience"));
  const mt_str audience = config->string(field, mt_cstr("stranger"));
  const char format[] = "hello, %.*s";
  const size_t size = sizeof(format) + audience.size;
  char* greeting = malloc(size);
  if (greeting == NULL || snprintf(greeting, size, format, (int)audience.size, audience.data) < 0) {
    config->reject(field, mt_cstr("out of memory"));
  }
  return greeting;
}

static mt_verdict on_response_headers(mt_filter* filter, mt_headers* headers, bool end) {
  (void)end;
  mt_headers_set(headers, mt_cstr("x-greeting"), mt_cstr(filter->config));
  return MT_CONTINUE;
}

const mt_plugin* mortise_plugin(void) {
  static const mt_http_filter hooks = {.size = sizeof(hooks),
                                       .response.headers = on_response_headers};
  static const mt_factory factory = {.size = sizeof(factory),
                                     .interface = MT_HTTP_FILTER,
                                     .name = "@NAME@",
                                     .type_url = "type.googleapis.com/plugins.@IDENTIFIER@.Config",
                                     .vtable = &hooks,
                                     .configure = configure,
                                     .release = free};
  static const mt_factory* const factories[] = {&factory, NULL};
  static const mt_plugin plugin = {MT_PLUGIN_HEAD, .name = "@NAME@", .version = "0.1.0",
                                   .factories = factories, .load = load};
  return &plugin;
}
