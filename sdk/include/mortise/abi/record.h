/* The record of a request or a proxied connection, and Envoy's format strings, which read it. */
#ifndef MORTISE_ABI_RECORD_H
#define MORTISE_ABI_RECORD_H

#include "config.h"
#include "owner.h"

typedef struct mt_record mt_record;
typedef struct mt_format mt_format;

/* Envoy's response flags: the short name, the long name. */
#define MT_FLAG_LIST(X)                        \
  X(LH, "FailedLocalHealthCheck")              \
  X(UH, "NoHealthyUpstream")                   \
  X(UT, "UpstreamRequestTimeout")              \
  X(LR, "LocalReset")                          \
  X(UR, "UpstreamRemoteReset")                 \
  X(UF, "UpstreamConnectionFailure")           \
  X(UC, "UpstreamConnectionTermination")       \
  X(UO, "UpstreamOverflow")                    \
  X(NR, "NoRouteFound")                        \
  X(DI, "DelayInjected")                       \
  X(FI, "FaultInjected")                       \
  X(RL, "RateLimited")                         \
  X(UAEX, "UnauthorizedExternalService")       \
  X(RLSE, "RateLimitServiceError")             \
  X(DC, "DownstreamConnectionTermination")     \
  X(URX, "UpstreamRetryLimitExceeded")         \
  X(SI, "StreamIdleTimeout")                   \
  X(IH, "InvalidEnvoyRequestHeaders")          \
  X(DPE, "DownstreamProtocolError")            \
  X(UMSDR, "UpstreamMaxStreamDurationReached") \
  X(RFCF, "ResponseFromCacheFilter")           \
  X(NFCF, "NoFilterConfigFound")               \
  X(DT, "DurationTimeout")                     \
  X(UPE, "UpstreamProtocolError")              \
  X(NC, "NoClusterFound")                      \
  X(OM, "OverloadManagerTerminated")           \
  X(DF, "DnsResolutionFailed")                 \
  X(DO, "DropOverload")                        \
  X(DR, "DownstreamRemoteReset")

typedef enum mt_flag {
#define MT_ENTRY(id, text) MT_FLAG_##id,
  MT_FLAG_LIST(MT_ENTRY)
#undef MT_ENTRY
} mt_flag;

#define MT_RECORD_SERVICE "mortise.record/1"

/* Sized. */
typedef struct mt_record_service {
  size_t size;

  /* [worker] The record of an HTTP or network filter, valid as long as it is; or else null. */
  mt_record* (*of)(mt_owner* filter);
  void (*add_flag)(mt_record* record, mt_flag flag);
  /* A short word for logs that says why the response was what it was. It is copied. */
  void (*set_details)(mt_record* record, mt_str details);

  /* [main] During `configure`: compiles a string, a Struct (which gives a line of JSON) or an
   * envoy.config.core.v3.SubstitutionFormatString for a log; a null node gives Envoy's default
   * line. What is missing shows as "-" or null, and control characters are escaped. The result
   * lasts as long as the config object. */
  const mt_format* (*compile_line)(const mt_config* node);

  /* The same for text that is wanted as it is: what is missing is left out, and nothing is escaped.
   * `place` is blamed for a mistake. */
  const mt_format* (*compile_text)(mt_str text, const mt_config* place);

  /* [worker] The result is valid until this thread next calls the host. */
  mt_str (*expand)(const mt_format* format, const mt_record* record);
} mt_record_service;

#endif
