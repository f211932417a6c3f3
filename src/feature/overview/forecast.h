/* This module predicts when a new job would start, and how many GPUs new jobs could have now.
 *
 * Slurm cannot be asked: `sbatch --test-only` ignores the limits of a QOS and the plans for waiting
 * jobs, and uses up a job id. So this applies the scheduler's rules to a list of its nodes, jobs
 * and reservations. The new job is last in the queue, its owner is under every cap, and each job
 * runs to its time limit. tests/e2e/forecast.py compares the results with real submissions. */
#pragma once

#include "feature/overview/timeline.h"
#include "lib/base/json_objects.h"
#include "lib/site/site.h"

/* A GPU counts as free if a job with this time limit could start on it. */
#define FORECAST_SHORT_JOB 600

typedef struct {
    const Site *site;
    const json_t *nodes;           /* from slurm_query_nodes() */
    const json_t *jobs;            /* from slurm_query_jobs() */
    const json_t *plans;           /* from backfill_plan_list_nodes() */
    const GPtrArray *reservations; /* of Reservation */
    const GPtrArray *closed;       /* words: the partitions that start no jobs */
    gint64 now;
    const json_t *booked_jobs; /* true by id, for those that run in a partial reservation */
    gboolean has_other_users;  /* it is not a personal cluster */
} ForecastInput;

typedef struct Forecast Forecast;

/* INPUT must outlive the result. */
Forecast *forecast_new(const ForecastInput *input);
void forecast_free(Forecast *forecast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecast, forecast_free)

/* Returns TRUE if JOB waits only for its turn and for resources, so that a new job comes after it.
 */
gboolean forecast_is_queued(const json_t *job);

/* Returns the start time of a job in PARTITION that lasts SECONDS and has site_job_defaults(), or
 * FORECAST_UNKNOWN. */
gint64 forecast_start(const Forecast *forecast, const Partition *partition, gint64 seconds);

/* Returns, by node, the number of GPUs on which short jobs with site_job_defaults() would start
 * now. Where a node only shares its GPUs, each GPU that has a share left counts. */
json_t *forecast_free_gpus(const Forecast *forecast);

/* Returns, by type of slice and then by node, the number of slices on which short jobs with
 * site_job_defaults_of() would start now. */
json_t *forecast_free_slices(const Forecast *forecast);

/* Returns the timeline of NODE, or NULL if it takes no jobs. */
const Timeline *forecast_timeline(const Forecast *forecast, const char *node);

/* Returns how many more GPUs PARTITION's jobs may take of those that all long jobs share. */
gint64 forecast_pool_left(const Forecast *forecast, const Partition *partition);
