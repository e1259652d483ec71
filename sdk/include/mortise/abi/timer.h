/* Timers, which stop when their owner ends. [main] or [worker] */
#ifndef MORTISE_ABI_TIMER_H
#define MORTISE_ABI_TIMER_H

#include "owner.h"

typedef struct mt_timer mt_timer;

typedef void (*mt_timer_callback)(mt_owner* owner, void* argument);

#define MT_TIMER_SERVICE "mortise.timer/1"

/* Sized. */
typedef struct mt_timer_service {
  size_t size;

  /* A monotonic clock, read once per turn of the event loop. */
  uint64_t (*now_ms)(void);

  /* A stopped timer, valid until the owner ends. */
  mt_timer* (*create)(mt_owner* owner, mt_timer_callback callback, void* argument);

  /* Makes the timer fire once after the delay, in place of any earlier time. */
  void (*start)(mt_timer* timer, uint64_t delay_ms);
  void (*stop)(mt_timer* timer);
} mt_timer_service;

#endif
