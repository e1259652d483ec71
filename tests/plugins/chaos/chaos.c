/* The chaos filter's hooks: what to do when, and checks on how the host calls them. */
#include "chaos.h"

#include <stdio.h>

service_tables services;

#define SITE(name) [at_##name] = #name
static const char* const site_names[site_count] = {SITE(start),
                                                   SITE(request_headers),
                                                   SITE(request_body),
                                                   SITE(request_trailers),
                                                   SITE(response_headers),
                                                   SITE(response_body),
                                                   SITE(response_trailers),
                                                   SITE(finish),
                                                   SITE(blocked),
                                                   SITE(timer),
                                                   SITE(called),
                                                   SITE(posted),
                                                   SITE(upstream_response),
                                                   SITE(upstream_failed),
                                                   SITE(upstream_writable)};

/* Where a stream waits for a callback, by mode. By the last, the client has part of the answer. */
static const site waiting_places[] = {at_request_headers, at_response_headers, at_response_body};

static mt_stat open_filters;
static mt_stat turns_taken[site_count];

static void require(bool holds, const char* broken_rule) {
  if (!holds) services.host->log(services.host, MT_LOG_ERROR, mt_cstr(broken_rule));
}

static unsigned roll(chaos* self, unsigned sides) {
  self->random = self->random * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(self->random >> 33) % sides;
}

static void take_turn(mt_filter* filter, site where, unsigned first, unsigned second) {
  --((chaos*)filter->state)->turns_left;
  services.stats->add(turns_taken[where], 1);
  for (int i = 0; i < 2; ++i) {
    actions[first].run(filter);
    actions[second].run(filter);
  }
}

static mt_verdict follow_pair(mt_filter* filter, site where) {
  chaos* self = filter->state;
  if (where == self->target) {
    self->awaiting = false;
    take_turn(filter, where, self->first, self->second);
    return (mt_verdict)self->mode;
  }
  /* Only a filter that has not let the request through can own the response. */
  const site place = self->target == at_blocked ? at_request_headers : waiting_places[self->mode];
  if (self->target < at_blocked || where != place || self->triggered) return MT_CONTINUE;
  self->triggered = true;
  self->awaiting = trigger(filter, (site)self->target);
  return MT_HOLD;
}

static mt_verdict follow_dice(mt_filter* filter, site where) {
  chaos* self = filter->state;
  if (roll(self, 4) == 0) {
    const unsigned first = roll(self, action_count);
    take_turn(filter, where, first, roll(self, action_count));
  }
  return roll(self, 2) == 0 ? MT_CONTINUE : (mt_verdict)roll(self, 3);
}

mt_verdict visit(mt_filter* filter, site where) {
  chaos* self = filter->state;
  require(!self->inside, "broken rule: the filter was re-entered");
  require(!self->finished, "broken rule: the filter was called after finish");
  if (self->turns_left == 0) return MT_CONTINUE;
  self->inside = true;
  const mt_verdict verdict =
      self->plan == plan_pair ? follow_pair(filter, where) : follow_dice(filter, where);
  self->inside = false;
  return verdict;
}

static void rescue(mt_filter* filter, void* argument) {
  (void)argument;
  chaos* self = filter->state;
  self->inside = true;
  if (!self->awaiting) let_go(filter);
  services.timer->start(self->rescue, 2);
  self->inside = false;
}

static void reply_with_names(mt_filter* filter) {
  mt_headers* names = mt_headers_create(filter->arena, 0);
  for (unsigned i = 0; i < site_count; ++i) {
    mt_headers_add(names, mt_cstr("site"), mt_cstr(site_names[i]));
  }
  for (unsigned i = 0; i < action_count; ++i) {
    mt_headers_add(names, mt_cstr("action"), mt_cstr(actions[i].name));
  }
  services.stream->reply(filter, &(mt_reply){sizeof(mt_reply), 200, .headers = names});
}

static void read_plan(mt_filter* filter) {
  chaos* self = filter->state;
  const mt_headers* headers = services.stream->headers(filter, MT_REQUEST);
  const mt_header* header = mt_headers_find_token(headers, MT_TOKEN_PATH);
  if (header == NULL) return; /* An earlier filter has been at it. */
  char path[64];
  snprintf(path, sizeof(path), "%.*s", (int)header->value.size, header->value.data);
  unsigned seed = 0;
  /* NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the tests write the path. */
  if (sscanf(path, "/pair/%u/%u/%u/%u", &self->target, &self->mode, &self->first, &self->second) ==
      4) {
    self->plan = plan_pair;
    self->turns_left = 1;
  } else if (sscanf(path, "/random/%u", &seed) == 1) {
    self->plan = plan_random;
    self->turns_left = 8;
    self->random = ((uint64_t)(uintptr_t)filter->config << 32 | seed) * 0x9e3779b97f4a7c15U;
  } else if (strcmp(path, "/list") == 0) {
    reply_with_names(filter);
  }
  /* NOLINTEND(bugprone-unchecked-string-to-number-conversion) */
}

static void start(mt_filter* filter) {
  chaos* self = filter->state;
  services.stats->add(open_filters, 1);
  read_plan(filter);
  self->rescue = services.timer->create(filter, rescue, NULL);
  services.timer->start(self->rescue, 2);
  visit(filter, at_start);
}

static void finish(mt_filter* filter) {
  visit(filter, at_finish);
  ((chaos*)filter->state)->finished = true;
  services.stats->add(open_filters, -1);
}

static mt_verdict on_headers(mt_filter* filter, mt_direction direction, bool end) {
  chaos* self = filter->state;
  require(!self->shown_headers[direction], "broken rule: headers came twice");
  self->shown_headers[direction] = true;
  self->shown_end[direction] = end;
  return visit(filter, direction == MT_REQUEST ? at_request_headers : at_response_headers);
}

static mt_verdict on_body(mt_filter* filter, mt_direction direction, bool end) {
  chaos* self = filter->state;
  require(self->shown_headers[direction], "broken rule: a body came before its headers");
  require(!self->shown_end[direction], "broken rule: a body came after its end");
  self->shown_end[direction] = end;
  return visit(filter, direction == MT_REQUEST ? at_request_body : at_response_body);
}

static mt_verdict on_trailers(mt_filter* filter, mt_direction direction) {
  chaos* self = filter->state;
  require(self->shown_end[direction], "broken rule: trailers came before the body's end");
  require(!self->shown_trailers[direction], "broken rule: trailers came twice");
  self->shown_trailers[direction] = true;
  return visit(filter, direction == MT_REQUEST ? at_request_trailers : at_response_trailers);
}

#define MESSAGE_HOOKS(name, direction)                                                 \
  static mt_verdict name##_headers(mt_filter* filter, mt_headers* headers, bool end) { \
    (void)headers;                                                                     \
    return on_headers(filter, direction, end);                                         \
  }                                                                                    \
  static mt_verdict name##_body(mt_filter* filter, mt_buffer* data, bool end) {        \
    (void)data;                                                                        \
    return on_body(filter, direction, end);                                            \
  }                                                                                    \
  static mt_verdict name##_trailers(mt_filter* filter, mt_headers* trailers) {         \
    (void)trailers;                                                                    \
    return on_trailers(filter, direction);                                             \
  }
MESSAGE_HOOKS(request, MT_REQUEST)
MESSAGE_HOOKS(response, MT_RESPONSE)

static void on_blocked(mt_filter* filter, bool blocked) {
  (void)blocked;
  visit(filter, at_blocked);
}

/* The config object is the filter's number, so that those in one chain roll different dice. */
static void* configure(const mt_setup* setup) {
  const mt_config_service* config = services.host->service(services.host, MT_CONFIG_SERVICE);
  return (void*)(uintptr_t)config->integer(config->field(setup->config, mt_cstr("number")), 0);
}

static const char* load(const mt_host* host, const mt_state* previous) {
  (void)previous;
  services = (service_tables){.host = host,
                              .buffer = host->service(host, MT_BUFFER_SERVICE),
                              .http_call = host->service(host, MT_HTTP_CALL_SERVICE),
                              .post = host->service(host, MT_POST_SERVICE),
                              .route = host->service(host, MT_ROUTE_SERVICE),
                              .stats = host->service(host, MT_STATS_SERVICE),
                              .stream = host->service(host, MT_STREAM_SERVICE),
                              .timer = host->service(host, MT_TIMER_SERVICE),
                              .upstream = host->service(host, MT_UPSTREAM_SERVICE)};
  services.tickets = services.stats->gauge(mt_cstr("chaos.tickets"));
  open_filters = services.stats->gauge(mt_cstr("chaos.open"));
  for (unsigned i = 0; i < site_count; ++i) {
    char name[64];
    snprintf(name, sizeof(name), "chaos.turns.%s", site_names[i]);
    turns_taken[i] = services.stats->counter(mt_cstr(name));
  }
  return NULL;
}

const mt_plugin* mortise_plugin(void) {
  static const mt_http_filter filter = {
      .size = sizeof(filter),
      .state_size = sizeof(chaos),
      .start = start,
      .finish = finish,
      .request = {request_headers, request_body, request_trailers},
      .response = {response_headers, response_body, response_trailers},
      .response_blocked = on_blocked};
  static const mt_factory factory = {sizeof(factory), MT_HTTP_FILTER,
                                     "test.chaos",    "type.googleapis.com/test.chaos",
                                     &filter,         configure};
  static const mt_factory* const factories[] = {&factory, NULL};
  static const mt_plugin plugin = {MT_PLUGIN_HEAD, .name = "chaos", .version = "v1",
                                   .factories = factories, .load = load};
  return &plugin;
}
