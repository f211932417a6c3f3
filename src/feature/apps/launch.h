/* This module starts, lists and stops the caller's app sessions. Each is a job, with files named
 * after its number in a directory of the home:
 *
 *   .json   what was started and, once that is known, how it ended (format 1)
 *   .state  from the job: its "phase", and its "host", "port" and "key" (format 1)
 *   .log    its output */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

char *launch_directory(const Site *site);

/* Submits an app's job. ARGS has the "app" and, as text, any of account, partition, time, gpus,
 * gpu_type, cores, memory and reservation, which may be "none"; "fields"; and a "key" as
 * submit_once() takes it. Returns the session as launch_list() will, but without the state. */
json_t *launch_start(const Instance *instance, const Site *site, const json_t *args,
                     GError **error);

/* Returns an array of {id, app, title, submitted, phase, host, status}, newest first, with what
 * launch_state_add() adds. The phase is "submitted", "starting", "ready", "ended" or "unknown". */
json_t *launch_list(const Instance *instance, const Site *site, gboolean wants_end);

/* Cancels the job of the app session ID, and removes the session's files. */
gboolean launch_stop(const Instance *instance, const Site *site, const char *id, GError **error);
