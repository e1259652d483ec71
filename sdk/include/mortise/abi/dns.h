/* DNS, on the event loop. [main] */
#ifndef MORTISE_ABI_DNS_H
#define MORTISE_ABI_DNS_H

#include "config.h"
#include "owner.h"

typedef struct mt_dns mt_dns;

/* Sized. Valid for the callback. */
typedef struct mt_resolution {
  size_t size;
  const mt_str* ips; /* In the order of preference. Only a definite answer leaves it empty. */
  size_t count;
  mt_str fallback_ip; /* One of the other family, for when these cannot be reached; or empty. */
  bool failed;        /* The lookup failed, and this is the last good result, if there was one. */
} mt_resolution;

typedef void (*mt_dns_callback)(mt_owner* owner, void* argument, const mt_resolution* resolution);

#define MT_DNS_SERVICE "mortise.dns/1"

/* Sized. */
typedef struct mt_dns_service {
  size_t size;

  /* During `configure`: reads the fields about families, refresh rates and resolvers from a
   * Cluster, a DnsCluster or a DnsCacheConfig. The result lasts as long as the config object, and
   * is null if it was rejected. */
  const mt_dns* (*compile)(const mt_config* message);

  /* Resolves the name now, and again as the config says until the owner ends. It calls back after
   * each lookup, and never before it has returned. An IP address resolves to itself. */
  void (*watch)(mt_owner* owner, const mt_dns* dns, mt_str name, mt_dns_callback callback,
                void* argument);
} mt_dns_service;

#endif
