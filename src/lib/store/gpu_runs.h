/* Records in the table gpu_runs how jobs used their GPUs. The caller holds a transaction. */
#pragma once

#include "lib/store/store.h"

#define GPU_RUNS_DAYS 400

/* Stores RUN, which has a row's fields, and "warn_after" and "end_after" in seconds or 0. Returns
 * how long all of the job's nodes have been "idle", and a "verdict": "warn" once in each idle
 * spell, "end" after that, or "". Until an ended job is gone, "end" is "repeated". */
json_t *gpu_runs_put(Store *store, const json_t *run, gint64 now);

/* Returns an array that the store owns, with the rows of JOBS that PERSON may see; NULL sees all.
 * JOBS is an array of numbers. */
json_t *gpu_runs_of(Store *store, const json_t *jobs, const char *person);

/* Deletes the rows of use_points that are a month old. */
void gpu_runs_forget_points(Store *store, gint64 now);
