/* A filter that calls any action from any hook or callback. The request's path chooses:
 *
 *   /list                    answers with the names of the sites and of the actions
 *   /pair/SITE/MODE/A/B      does A, B, A, B at one site
 *   /random/SEED             does something at every site
 *
 * At a hook, MODE is the verdict. For a callback it is where the stream waits meanwhile. A timer
 * keeps undoing the filter's holds, so a stream that does not end is the host's fault.
 */
#ifndef MORTISE_TESTS_CHAOS_H
#define MORTISE_TESTS_CHAOS_H

#include <mortise/abi.h>

#define CHAOS_SITES(X)                                                                    \
  X(start)                                                                                \
  X(request_headers)                                                                      \
  X(request_body)                                                                         \
  X(request_trailers) X(response_headers) X(response_body) X(response_trailers) X(finish) \
      X(blocked) X(timer) X(called) X(posted) X(upstream_response) X(upstream_failed)     \
          X(upstream_writable)

#define CHAOS_ENUMERATOR(name) at_##name,
typedef enum site { CHAOS_SITES(CHAOS_ENUMERATOR) site_count } site;

typedef struct chaos {
  enum { plan_nothing, plan_pair, plan_random } plan;
  unsigned target, mode, first, second; /* Of a pair. */
  uint64_t random;
  unsigned turns_left; /* Callbacks cause callbacks, so there has to be a limit. */
  bool triggered;      /* The target callback has been asked for, */
  bool awaiting;       /* and the stream is held until it comes. */
  bool inside;
  bool finished;
  bool shown_headers[2], shown_end[2], shown_trailers[2];
  mt_timer* rescue;
  mt_timer* timer;
  mt_upstream* upstream;
} chaos;

typedef struct action {
  const char* name;
  void (*run)(mt_filter* filter);
} action;

extern const action actions[];
extern const unsigned action_count;

typedef struct service_tables {
  const mt_host* host;
  const mt_buffer_service* buffer;
  const mt_http_call_service* http_call;
  const mt_post_service* post;
  const mt_route_service* route;
  const mt_stats_service* stats;
  const mt_stream_service* stream;
  const mt_timer_service* timer;
  const mt_upstream_service* upstream;
  mt_stat tickets; /* Those whose callback has not run. */
} service_tables;

extern service_tables services;

/* Does what the plan has for this site. */
mt_verdict visit(mt_filter* filter, site where);

/* Makes the host call back at this site. Returns whether it is bound to. */
bool trigger(mt_filter* filter, site where);

/* Ends whatever the filter may have left open. */
void let_go(mt_filter* filter);

#endif
