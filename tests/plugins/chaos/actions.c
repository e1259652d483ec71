/* Everything that a filter can ask of the host. */
#include "chaos.h"

/* More than the buffer limit that the tests set. */
static const char bulk[16 * 1024];

static chaos* state(mt_filter* filter) { return filter->state; }

static mt_headers* one_header(mt_filter* filter, const char* name, const char* value) {
  mt_headers* headers = mt_headers_create(filter->arena, 1);
  mt_headers_add(headers, mt_cstr(name), mt_cstr(value));
  return headers;
}

static mt_buffer* body_of(mt_filter* filter, size_t size) {
  mt_buffer* body = services.buffer->create(filter->arena);
  services.buffer->append(body, mt_view(bulk, size));
  return body;
}

static void on_timer(mt_filter* filter, void* argument) {
  (void)argument;
  visit(filter, at_timer);
}

static void on_called(mt_filter* filter, void* argument, const mt_call_result* result) {
  (void)argument, (void)result;
  visit(filter, at_called);
}

static void on_posted(mt_filter* filter, void* result) {
  (void)result;
  services.stats->add(services.tickets, -1);
  if (filter) visit(filter, at_posted);
}

static void on_upstream_response(mt_filter* filter, void* argument, const mt_part* part) {
  (void)argument;
  if (part->body) services.buffer->drain(part->body, SIZE_MAX);
  visit(filter, at_upstream_response);
}

static void on_upstream_failed(mt_filter* filter, void* argument, mt_failure failure, mt_str why) {
  (void)argument, (void)failure, (void)why;
  visit(filter, at_upstream_failed);
}

static void on_upstream_writable(mt_filter* filter, void* argument) {
  (void)argument;
  visit(filter, at_upstream_writable);
}

static bool open_upstream(mt_filter* filter, const char* cluster, bool end) {
  static const mt_upstream_callbacks callbacks = {on_upstream_response, on_upstream_failed,
                                                  on_upstream_writable};
  const mt_upstream_options options = {sizeof(options), mt_cstr(cluster), &callbacks};
  const mt_part first = {.headers = one_header(filter, ":method", "POST"), .end = end};
  mt_headers_add(first.headers, mt_cstr(":scheme"), mt_cstr("http"));
  mt_headers_add(first.headers, mt_cstr(":authority"), mt_cstr("chaos.test"));
  mt_headers_add(first.headers, mt_cstr(":path"), mt_cstr("/"));
  mt_failure failure = MT_FAILURE_NONE;
  state(filter)->upstream = services.upstream->start(filter, &options, &first, &failure);
  return state(filter)->upstream != NULL;
}

static bool call_cluster(mt_filter* filter, const char* cluster) {
  const mt_call_request request = {sizeof(request), mt_cstr(cluster),
                                   one_header(filter, ":method", "POST"), mt_cstr("question")};
  return services.http_call->call(filter, &request, on_called, NULL) == MT_FAILURE_NONE;
}

static void respond(mt_filter* filter, mt_part part) { services.stream->respond(filter, &part); }

static void resume_request(mt_filter* filter) { services.stream->resume(filter, MT_REQUEST); }
static void resume_response(mt_filter* filter) { services.stream->resume(filter, MT_RESPONSE); }
static void pause_request(mt_filter* filter) { services.stream->pause_request(filter, true); }
static void unpause_request(mt_filter* filter) { services.stream->pause_request(filter, false); }
static void reset(mt_filter* filter) { services.stream->reset(filter, mt_cstr("chaos")); }

static void reply(mt_filter* filter) {
  const mt_reply answer = {sizeof(answer), 418, mt_cstr("reply"), mt_cstr("chaos"),
                           one_header(filter, "x-chaos", "reply")};
  services.stream->reply(filter, &answer);
}

static void respond_interim(mt_filter* filter) {
  respond(filter, (mt_part){.headers = one_header(filter, ":status", "103")});
}

static void respond_headers(mt_filter* filter) {
  respond(filter, (mt_part){.headers = one_header(filter, ":status", "200")});
}

static void respond_body(mt_filter* filter) {
  respond(filter, (mt_part){.body = body_of(filter, sizeof(bulk))});
}

static void respond_trailers(mt_filter* filter) {
  respond(filter, (mt_part){.trailers = one_header(filter, "x-chaos", "end"), .end = true});
}

static void respond_whole(mt_filter* filter) {
  respond(filter, (mt_part){one_header(filter, ":status", "200"), body_of(filter, 9), NULL, true});
}

static void add_trailers(mt_filter* filter) {
  for (mt_direction direction = MT_REQUEST; direction <= MT_RESPONSE; ++direction) {
    mt_headers* trailers = services.stream->add_trailers(filter, direction);
    if (trailers) mt_headers_add(trailers, mt_cstr("x-chaos"), mt_cstr("added"));
  }
}

static void grow_kept(mt_filter* filter) {
  services.buffer->append(services.stream->kept(filter, MT_REQUEST), mt_cstr("more"));
  services.buffer->append(services.stream->kept(filter, MT_RESPONSE), mt_cstr("more"));
}

static void drain_kept(mt_filter* filter) {
  services.buffer->drain(services.stream->kept(filter, MT_REQUEST), SIZE_MAX);
  services.buffer->drain(services.stream->kept(filter, MT_RESPONSE), SIZE_MAX);
}

static void strip_headers(mt_filter* filter) {
  for (mt_direction direction = MT_REQUEST; direction <= MT_RESPONSE; ++direction) {
    mt_headers* headers = services.stream->headers(filter, direction);
    if (headers) headers->count = 0;
  }
}

static void lose_route(mt_filter* filter) {
  mt_headers_set_token(services.stream->headers(filter, MT_REQUEST), MT_TOKEN_PATH,
                       mt_cstr("/nowhere"));
  services.route->rematch(filter);
}

static void inspect(mt_filter* filter) {
  services.route->route(filter);
  services.route->prepare_request(filter, true);
  services.stream->trailers(filter, MT_REQUEST);
  services.stream->trailers(filter, MT_RESPONSE);
  services.stream->route_config(filter, MT_LEVEL_ROUTE);
  const mt_str key = mt_cstr("chaos");
  services.stream->set_metadata(filter, key, key, services.stream->info(filter)->peer_address);
  services.stream->set_metadata(filter, key, key, services.stream->metadata(filter, key, key));
}

static void start_timer(mt_filter* filter) {
  if (!state(filter)->timer) state(filter)->timer = services.timer->create(filter, on_timer, NULL);
  services.timer->start(state(filter)->timer, 0);
}

static void stop_timer(mt_filter* filter) {
  if (state(filter)->timer) services.timer->stop(state(filter)->timer);
}

static void call(mt_filter* filter) {
  call_cluster(filter, "backend");
  call_cluster(filter, "unknown");
}

static void post(mt_filter* filter) {
  services.stats->add(services.tickets, 1);
  services.post->post(services.post->ticket(filter, on_posted), NULL);
}

static void start_upstream(mt_filter* filter) { open_upstream(filter, "backend", false); }

static void end_upstream(mt_filter* filter) {
  const mt_part last = {.body = body_of(filter, 9), .end = true};
  if (state(filter)->upstream) services.upstream->send(state(filter)->upstream, &last);
}

static void pause_upstream(mt_filter* filter) {
  if (state(filter)->upstream) services.upstream->pause(state(filter)->upstream, true);
}

static void cancel_upstream(mt_filter* filter) {
  if (state(filter)->upstream) services.upstream->cancel(state(filter)->upstream, false);
}

#define ACTION(name) {#name, name}
const action actions[] = {ACTION(resume_request),
                          ACTION(resume_response),
                          ACTION(pause_request),
                          ACTION(unpause_request),
                          ACTION(reset),
                          ACTION(reply),
                          ACTION(respond_interim),
                          ACTION(respond_headers),
                          ACTION(respond_body),
                          ACTION(respond_trailers),
                          ACTION(respond_whole),
                          ACTION(add_trailers),
                          ACTION(grow_kept),
                          ACTION(drain_kept),
                          ACTION(strip_headers),
                          ACTION(lose_route),
                          ACTION(inspect),
                          ACTION(start_timer),
                          ACTION(stop_timer),
                          ACTION(call),
                          ACTION(post),
                          ACTION(start_upstream),
                          ACTION(end_upstream),
                          ACTION(pause_upstream),
                          ACTION(cancel_upstream)};
const unsigned action_count = sizeof(actions) / sizeof(actions[0]);

bool trigger(mt_filter* filter, site where) {
  switch (where) {
    case at_blocked:
      respond_headers(filter);
      respond_body(filter);
      return false;
    case at_timer:
      start_timer(filter);
      return true;
    case at_called:
      return call_cluster(filter, "backend");
    case at_posted:
      post(filter);
      return true;
    case at_upstream_response:
      return open_upstream(filter, "backend", true);
    case at_upstream_failed:
      return open_upstream(filter, "dead", true);
    case at_upstream_writable: {
      const mt_part part = {.body = body_of(filter, sizeof(bulk))};
      return open_upstream(filter, "backend", false) &&
             !services.upstream->send(state(filter)->upstream, &part);
    }
    default:
      return false;
  }
}

void let_go(mt_filter* filter) {
  unpause_request(filter);
  resume_request(filter);
  resume_response(filter);
  respond(filter, (mt_part){.end = true});
}
