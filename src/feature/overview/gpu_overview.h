/* This module lists every GPU of the cluster with its state and its jobs, and the people who wait
 * for one. It asks Slurm as the caller, so it shows no job that Slurm's PrivateData hides. Times
 * are seconds since the epoch, and what is not known is null. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Returns {at, gpus, waiting}. It fails with TARN_ERROR_UNREACHABLE if the controller does not
 * answer. "gpus" has an object for each declared GPU, in the order of the site's nodes:
 *
 *   node, type
 *   index      as nvidia-smi numbers it
 *   state      "free", "used", "shared" (jobs have shares or slices of it), "disabled" or "down"
 *   reason     why it is disabled or down, or why an unused one is not for everybody; or ""
 *   drained    whether its node is drained, and so takes no new jobs
 *   owner      the project that owns its node
 *   jobs       {job, number, user, project, partition, start, end, preemptible} for each job on it,
 *              and its type of "slice" if it has one
 *   user, job  those of the first of them
 *   end        when the last of them reaches its time limit
 *   shares     {total, used} if jobs may share it
 *   slices     {type, state} for each slice, if it is sliced
 *   busy_percent, memory_bytes, memory_total_bytes, temperature, power_watts, throttled
 *              from its node's last sample, unless that is old; "stand_in" if it is emulated
 *
 * "waiting" has {user, jobs, gpus, blocked, since, start} for each person whose jobs wait for GPUs,
 * the longest wait first. "jobs" and "gpus" count the tasks that wait only for their turn, and
 * "blocked" those that wait for a limit, a hold, a time or another job. "start" is the earliest
 * that Slurm expects. */
json_t *gpu_overview_take(const Instance *instance, const Site *site, GError **error);

/* Returns the same, and what USER could start now; see gpu_offers.h. TYPE may be NULL. */
json_t *gpu_overview_take_for(const Instance *instance, const Site *site, const char *user,
                              const char *type, GError **error);
