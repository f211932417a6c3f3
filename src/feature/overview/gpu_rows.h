/* This module describes each GPU from its node's state and last sample. gpu_holders.h adds the
 * jobs. */
#pragma once

#include "feature/overview/gpu_facts.h"

/* Returns an object that maps each node's name to an array of its GPUs, by their index. They are as
 * in gpu_overview.h, and have these keys too, which gpu_rows_flatten() removes:
 *
 *   units         the names that the GPU, its shares and its slices have in a NodeJob, as keys
 *   sampled_at    the time of its last sample
 *   sampled_jobs  the numbers of the jobs that it had then */
json_t *gpu_rows_make(const GpuFacts *facts);

/* Gives a reason to as many free GPUs of each node as bookings of single GPUs leave idle there.
 * Slurm does not say which ones those are. Call this once the GPUs have their jobs. */
void gpu_rows_mark_booked(const GpuFacts *facts, const json_t *by_node);

/* Returns the GPUs of all nodes in one array. */
json_t *gpu_rows_flatten(json_t *by_node);

gboolean gpu_rows_state_is(const json_t *gpu, const char *state);

/* Returns how many of GPU's slices have STATE. TYPE may be NULL for all types. */
guint gpu_rows_count_slices(const json_t *gpu, const char *type, const char *state);

/* Makes those of GPU's figures unknown that change at once when a job starts or ends. */
void gpu_rows_forget_work(json_t *gpu);
