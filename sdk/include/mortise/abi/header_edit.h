/* Envoy's header changes, with substitution of %OPERATORS% in values, as routes have them. */
#ifndef MORTISE_ABI_HEADER_EDIT_H
#define MORTISE_ABI_HEADER_EDIT_H

#include "config.h"
#include "http_filter.h"

typedef struct mt_header_edits mt_header_edits;

#define MT_HEADER_EDIT_SERVICE "mortise.header_edit/1"

/* Sized. */
typedef struct mt_header_edit_service {
  size_t size;

  /* [main] During `configure`: compiles a list of envoy.config.common.mutation_rules.v3
   * .HeaderMutation. The result lasts as long as the config object. It is null if the list is null
   * or was rejected. */
  const mt_header_edits* (*compile)(const mt_config* mutations);

  /* Applies the changes in order. `edits` may be null. For an owner with no record, the operators
   * give nothing. */
  void (*apply)(const mt_header_edits* edits, mt_owner* owner, mt_headers* headers);

  /* As `compile`, for a list of names to remove and then one of HeaderValueOption to add. Either
   * may be null. */
  const mt_header_edits* (*compile_lists)(const mt_config* removals, const mt_config* additions);
} mt_header_edit_service;

#endif
