/* What jobs have used, from Slurm's accounting, and the counters by which it holds an account to a
 * limit.
 */
#pragma once

#include "base/object.h"
#include "site/site.h"

/* One run of a job; a requeued job has several. */
typedef struct {
    const char *account;
    const char *user;
    gint64 start, end; /* cut to the period that was asked for */
    gboolean began;    /* within that period */
    double cores;
    double gpus; /* a shared one counts as one over its partition's jobs_per_gpu */
} UsageRun;

typedef struct {
    const Site *site;
    const GPtrArray *accounts; /* words; NULL for all */
    gint64 from, until;
    void (*take)(const UsageRun *run, gpointer data);
    gpointer data;
} UsageQuery;

gboolean usage_read(char **env, const UsageQuery *query, GError **error);

/* The GPUs that one shard counts as in PARTITION or, if that shares none or is NULL, the most in
 * any. 0 if the site shares no GPU. */
double usage_shard_rate(const Site *site, const char *partition);

/* For each account: {gpu, shard}, each {limit, used, held} in minutes.
 * The limit is -1 if there is none. What is used decays; what is held, running jobs may still use.
 */
json_t *usage_counters(char **env, GError **error);
