/* The caller's app sessions. Each is a job, with files named after its number in a directory of the
 * home:
 *
 *   .json   what was started (format 1)
 *   .state  from the job: its "phase", and its "host", "port" and "key" (format 1)
 *   .log    its output */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

#define LAUNCH_FORMAT 1

char *launch_directory(const Site *site);

/* NULL unless ID is a number. */
char *launch_file(const char *directory, const char *id, const char *ending);

/* ARGS has the "app" and, as text, any of account, partition, time, gpus, gpu_type, cores and
 * memory; and "fields". Gives what launch_list() will. */
json_t *launch_start(const Instance *instance, const Site *site, const json_t *args,
                     GError **error);

/* An array of {id, app, title, submitted, phase, host, status}, newest first. The phase is
 * "submitted", "starting", "ready" or "ended". It asks Slurm nothing, so a job that was cancelled
 * while it waited stays "submitted". */
json_t *launch_list(const Site *site);

/* Cancels its job, and forgets it. */
gboolean launch_stop(const Instance *instance, const Site *site, const char *id, GError **error);
