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

/* The hooks, and from `at_blocked` on the callbacks, which have to be provoked. */
typedef enum site {
  at_start,
  at_request_headers,
  at_request_body,
  at_request_trailers,
  at_response_headers,
  at_response_body,
  at_response_trailers,
  at_finish,
  at_blocked,
  at_timer,
  at_called,
  at_posted,
  at_upstream_response,
  at_upstream_failed,
  at_upstream_writable,
  site_count
} site;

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
