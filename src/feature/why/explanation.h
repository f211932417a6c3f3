/* This header has the types and helpers that the parts of `tarn why` share. It is private to this
 * folder. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/site/site.h"
#include "lib/state/instance.h"

/* A finding of this kind does not mean that the job went wrong. */
#define EXPLANATION_TRACEBACK "traceback"

typedef struct {
    const Instance *instance;
    const Site *site;
    char **env;
    gint64 now;
    json_t *runs;     /* maps a job's number to an array of its rows of gpu_runs */
    json_t *refusals; /* maps a job's number to the connections that the proxy refused */
    json_t *scripts;  /* the cache of job_facts_script() */
} WhyContext;

typedef struct {
    WhyContext context;
    const char *job;
    json_t *live;  /* from queue_list() */
    json_t *tasks; /* maps a task's id to an array of its attempts */
} JobRecords;

/* Adds {kind, text} to FINDINGS. The text may quote any bytes. */
void explanation_add(json_t *findings, const char *kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Says what the portal offers beside the last of FINDINGS: a NEXT step that docs/reference/api.md
 * lists, or the job again with further OPTIONS for sbatch. */
void explanation_offer(json_t *findings, const char *next);
void explanation_offer_options(json_t *findings, const char *options);

/* Returns Slurm's name of a job's STATE for a terminal, and plain words for the portal. */
const char *explanation_state(const char *state);

/* Returns the same as a verb, such as "ended as TIMEOUT" or "ran out of time". */
const char *explanation_ending(const char *state);

/* Takes ownership of TEXT and returns it. The next explanation_forget() frees it. */
const char *explanation_keep(char *text);
void explanation_forget(void);

/* These format a duration ("1h5m", to the minute from an hour up), a size ("2.5 GB") and a moment
 * ("Tue 5 Jan 2027 08:00 CET"). The texts last until explanation_forget(). */
const char *explanation_duration(gint64 seconds);
const char *explanation_size(gint64 bytes);
const char *explanation_moment(gint64 moment);

/* Formats SECONDS as --time takes it. */
const char *explanation_clock(gint64 seconds);

/* Returns SECONDS, rounded up to the time limit that a person would write. */
gint64 explanation_round_time(gint64 seconds);

/* These format a value for --time or --mem, rounded up to what a person would write. */
const char *explanation_time_option(gint64 seconds);
const char *explanation_memory_option(gint64 bytes);

gboolean explanation_is_active(const json_t *job);
gboolean explanation_is_own(const json_t *attempt);
const json_t *explanation_last_of(const json_t *list);
const Partition *explanation_partition(const Site *site, const json_t *job);

/* Returns the seconds that ATTEMPT has run. ATTEMPT comes from history_read(). */
gint64 explanation_elapsed(const WhyContext *context, const json_t *attempt);

/* Returns ATTEMPT's rows of gpu_runs, merged into one, or NULL if there are none. */
json_t *explanation_gpus(const WhyContext *context, const json_t *attempt);

void array_explain(const JobRecords *known, json_t *findings);

/* Adds what a pending job waits for. LISTED comes from queue_list(). */
void pending_reasons_explain(const WhyContext *context, const json_t *listed, json_t *findings);

/* Adds what went wrong in ATTEMPT, the gravest cause first. It adds nothing for a job that went
 * well. */
void ending_explain(const WhyContext *context, const json_t *attempt, gboolean reads_output,
                    json_t *findings);

void resource_advice_explain(const WhyContext *context, const json_t *attempt, json_t *findings);

/* Returns the highest peak of the job's cgroup on any node, or 0 unless all nodes have reported
 * theirs. If ATTEMPT stands for an array, it lists the last attempts of all its tasks as
 * "all_tasks". */
gint64 resource_advice_true_peak(const WhyContext *context, const json_t *attempt);
