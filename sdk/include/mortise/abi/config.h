/* Reading configuration. [main], and only during a factory's `configure`.
 *
 * Config is a tree of nodes, the same whether it came from a message of Envoy's schema or from a
 * TypedStruct. Wrapper types appear as their value, enums as their name, and an Any as what it
 * holds. An unset field has no node, and every function here accepts a null node.
 *
 * The host records which nodes were fetched, and refuses a config with a field that nothing
 * fetched. So read everything in `configure`, and fetch no field that you do not honour.
 * Nodes and strings are valid until `configure` returns.
 */
#ifndef MORTISE_ABI_CONFIG_H
#define MORTISE_ABI_CONFIG_H

#include "base.h"

typedef struct mt_config mt_config;

#define MT_CONFIG_SERVICE "mortise.config/1"

/* Sized. */
typedef struct mt_config_service {
  size_t size;

  /* The field with this snake_case name, or null. */
  const mt_config* (*field)(const mt_config* node, mt_str name);

  /* The items of a list or the entries of a map; `key` names an entry. */
  size_t (*count)(const mt_config* node);
  const mt_config* (*item)(const mt_config* node, size_t index);
  mt_str (*key)(const mt_config* node);

  /* Each returns `fallback` for a null node, and rejects a node of another type. */
  mt_str (*string)(const mt_config* node, mt_str fallback);
  int64_t (*integer)(const mt_config* node, int64_t fallback);
  double (*number)(const mt_config* node, double fallback);
  bool (*boolean)(const mt_config* node, bool fallback);
  /* A duration such as "1.5s", rounded up. */
  uint64_t (*milliseconds)(const mt_config* node, uint64_t fallback);

  /* The node as JSON text. This fetches all that is under it. */
  mt_str (*json)(const mt_config* node);

  /* Refuses the config, naming this node's place. The first rejection is the one reported. */
  void (*reject)(const mt_config* node, mt_str message);

  /* The full name of the node's message type, or of what it holds if it is an Any; or nothing. */
  mt_str (*type)(const mt_config* node);

  /* The bytes of an envoy.config.core.v3.DataSource. A file that cannot be read is rejected. */
  mt_str (*data_source)(const mt_config* node);
} mt_config_service;

#endif
