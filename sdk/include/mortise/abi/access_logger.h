/* Access loggers, and files that never make a worker wait. */
#ifndef MORTISE_ABI_ACCESS_LOGGER_H
#define MORTISE_ABI_ACCESS_LOGGER_H

#include "record.h"

#define MT_ACCESS_LOGGER "mortise.access_logger/1"

/* Sized. The host has already applied the log's `filter`. */
typedef struct mt_access_logger {
  size_t size;

  /* [worker] */
  void (*log)(void* config, const mt_record* record);
} mt_access_logger;

typedef struct mt_log_file mt_log_file;

#define MT_LOG_FILE_SERVICE "mortise.log_file/1"

/* Sized. */
typedef struct mt_log_file_service {
  size_t size;

  /* [main] During `configure`: opens a file for appending, or rejects `place` and returns null.
   * "/dev/stdout" and "/dev/stderr" are the process's own. It stays open as long as the config
   * object, and is opened again on SIGUSR1. */
  mt_log_file* (*open)(mt_str path, const mt_config* place);

  /* [any] Queues the bytes, which are written together. When the disk is too far behind they are
   * dropped, and counted in filesystem.write_dropped. */
  void (*write)(mt_log_file* file, mt_str bytes);
} mt_log_file_service;

#endif
