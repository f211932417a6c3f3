/* This module says how much of its request one job has used, in the terms of Slurm's seff. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Returns the figures of JOB's last attempt. JOB is a number, or a task such as 12_3. The number of
 * an array stands for the one task that has it. A figure that was not measured is null.
 *
 *   job, number, cluster, user, group, state, exit_code, tasks (of its array)
 *   start, end, seconds   the first two are null until they have come
 *   nodes, cores, cpu_seconds
 *   memory_bytes          what it has on a node
 *   memory_used_bytes     the most on one node; for a running job, what it holds now
 *   memory_is_sampled     that is from samples, and not the cgroup's peak
 *   gpus, gpu_kind        the kind is "gpu", "share" or "slice"
 *   gpu_busy_percent, gpu_peak_bytes, gpu_memory_bytes, gpu_is_stand_in */
json_t *efficiency_measure(const Instance *instance, const char *job, GError **error);

/* Returns FIGURES as the lines that seff prints. */
char *efficiency_text(const json_t *figures);
