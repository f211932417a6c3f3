/* This module reads who holds GPUs and who waits for them. It is made for long queues: it asks the
 * controller once, and sums the waiting jobs up as it reads them. ENV is the environment that
 * reaches the controller. Times are seconds since the epoch, or 0. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns TRUE if a job that is pending for REASON waits only for its turn and for resources. */
gboolean gpu_queue_waits_for_turn(const char *reason);

/* Returns {started, planned, waiting}. Jobs have {id, number, user, account, partition, state,
 * reason, hosts, start, end, limit, tasks, resources}, any "reservation", and what
 * queue_add_resources() adds.
 *
 *   started  the jobs that have not left their nodes, oldest first
 *   planned  the waiting jobs for which backfill has set "hosts" aside. Of those with the same
 *            partition and hosts, only arrays and the earliest other job are listed
 *   waiting  {user, jobs, gpus, blocked, since, start} for each person whose jobs wait for GPUs,
 *            shares or slices, the longest wait first */
json_t *gpu_queue_read(char **env, GError **error);

/* Returns what JOBS, which are some of the "started" ones, have on each of their nodes. It maps a
 * job's number and then a node's name to an array of units, as a NodeJob names them. This takes
 * several times as long as gpu_queue_read(). */
json_t *gpu_queue_ask_units(char **env, const json_t *jobs, GError **error);
