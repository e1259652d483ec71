/* Envoy's matchers.
 *
 * Each `compile` runs during `configure`, on [main]. Its result lasts as long as the config object,
 * and is null if the node is null or was rejected. The other functions run on [any] thread.
 */
#ifndef MORTISE_ABI_MATCHER_H
#define MORTISE_ABI_MATCHER_H

#include "config.h"
#include "headers.h"

typedef struct mt_string_matcher mt_string_matcher;
typedef struct mt_header_matcher mt_header_matcher;

#define MT_MATCHER_SERVICE "mortise.matcher/1"

/* Sized. A null matcher matches nothing. */
typedef struct mt_matcher_service {
  size_t size;

  /* For an envoy.type.matcher.v3.StringMatcher or RegexMatcher. */
  const mt_string_matcher* (*compile_string)(const mt_config* node);
  bool (*string_matches)(const mt_string_matcher* matcher, mt_str text);

  /* For an envoy.config.route.v3.HeaderMatcher. */
  const mt_header_matcher* (*compile_header)(const mt_config* node);
  bool (*header_matches)(const mt_header_matcher* matcher, const mt_headers* headers);
} mt_matcher_service;

#endif
