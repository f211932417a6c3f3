/* This module turns the options of `sq` into a call of squeue. */
#pragma once

#include <glib.h>

#define SHORT_QUEUE_COLUMNS 11

/* Returns squeue's argv for ARGS, as words. It lists the caller's jobs unless ARGS name users or
 * jobs. */
GPtrArray *short_queue_command(const char *const *args);

/* Returns TRUE if ARGS choose what squeue prints of each job, and not only which jobs. */
gboolean short_queue_has_own_format(const char *const *args);

gboolean short_queue_wants_header(const char *const *args);

/* Returns SHORT_QUEUE_COLUMNS words for each job: its id, user, account, name, state, time left,
 * nodes, cores, GPUs, memory, and hosts or reason. ENV is the environment that reaches Slurm. */
GPtrArray *short_queue_list(char **env, const char *const *args, GError **error);
