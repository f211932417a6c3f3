/* This module reads what jobs have used from Slurm's accounting, and the counters by which Slurm
 * holds an account to a limit. */
#pragma once

#include "lib/base/datetime.h"
#include "lib/base/json_objects.h"
#include "lib/site/gpu_rates.h"

/* A UsageTake is called for each run of a job; a requeued job has several. Returning FALSE ends the
 * reading. A run has:
 *
 *   job, submit               which together tell it from all others
 *   eligible                  from when it could start; 0 if Slurm does not say
 *   account, user, partition
 *   state                     "running", "suspended" or "ended"
 *   start, end                the end is now, unless it has ended
 *   suspended                 the seconds between those for which it was suspended
 *   cores
 *   gpus                      as job_usage_gpus() returns them */
typedef gboolean UsageTake(json_t *run, gpointer data, GError **error);

/* Returns {count, type, shared} for each type of GPU in RESOURCES, a list such as
 * "cpu=4,gres/gpu:l40s=1,gres/gpu=1". A shared one is a shard. A MIG slice also has the "fraction"
 * of a GPU that it is. Where the list names no type, it is that of HOSTS if they have only one, or
 * else "". */
json_t *job_usage_gpus(const Site *site, const char *resources, const char *hosts);

/* Fails soon if the accounting does not answer. A reading would wait for much longer. */
gboolean job_usage_probe(char **env, GError **error);

/* Reads all users' runs that waited or ran during SPAN. slurmdbd holds them all in memory at once.
 * SITE gives the type of a shared GPU. */
gboolean job_usage_read(char **env, const Site *site, Period span, UsageTake *take, gpointer data,
                        GError **error);

/* Returns the GPUs that one shard counts as in PARTITION. If PARTITION is NULL or shares no GPU, it
 * returns the most of any partition, which is 0 if the site shares no GPU. */
double job_usage_shard_rate(const Site *site, const char *partition);

#define JOB_USAGE_WEIGHTED "license/" GPU_RATES_LICENSE

/* Returns the counters of each account under "ACCOUNT|", and of each association of USERS under
 * "ACCOUNT|USER". The keys of USERS are names in lower case. A counter goes by Slurm's name for its
 * resource: GPUs, each type of GPU or slice, shards, and JOB_USAGE_WEIGHTED. Each is {limit, used,
 * held} in minutes. The limit is -1 if there is none. What is "used" decays, and "held" is what
 * running jobs may still use. */
json_t *job_usage_counters(char **env, const json_t *users, GError **error);

/* These are the weighted GPU minutes that one minute of a counter stands for. */
typedef struct {
    double limit; /* in its limit; 0 if it must have none */
    double held;  /* in the sum, over all counters, of what running jobs may still use */
} CounterRates;

CounterRates job_usage_counter_rates(const Site *site, const char *resource);
