/* These are the portal's queries to Slurm. ENV is the environment that reaches Slurm. Times are
 * seconds since the epoch, or 0. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns an array of {id, number, user, account, partition, state, reason, hosts, name, submit,
 * start, end, limit, tasks, slice_type} and what queue_add_resources() adds, newest first, for all
 * jobs that the controller remembers. */
json_t *slurm_query_jobs(char **env, GError **error);

/* Returns USER's jobs of the last DAYS from the accounting, in the form of slurm_query_jobs(). */
json_t *slurm_query_history(char **env, const char *user, guint days, GError **error);

/* Returns the tasks or parts of USER's job JOB, in their order and in the form of
 * slurm_query_jobs(). It asks both the controller and the accounting. */
json_t *slurm_query_tasks(char **env, const char *user, const char *job, GError **error);

/* Returns an array of {name, state, works, reason, partitions, cores, used_cores, megabytes,
 * used_megabytes} and what node_gres_add() adds. */
json_t *slurm_query_nodes(char **env, GError **error);

/* Returns the same, with each node's "units" from node_gres_list_used(), and the names of its
 * "closed" partitions if it has any. */
json_t *slurm_query_nodes_in_detail(char **env, GError **error);

/* Returns the {milliseconds, bytes} of CPU time and memory that the running JOBS use, by job. JOBS
 * is an array of numbers. */
json_t *slurm_query_use(char **env, const json_t *jobs);
