/* What the parts of an explanation share. Private to this folder. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"
#include "site/site.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    char **env;
    gint64 now;
    json_t *runs;     /* by job's number: an array of its rows of gpu_runs */
    json_t *refusals; /* the same, from the proxy */
} Inquiry;

typedef struct {
    Inquiry inquiry;
    const char *job;
    json_t *live;  /* from queue_list() */
    json_t *tasks; /* by id: an array of its attempts */
} Case;

/* Adds {kind, text} to FINDINGS. The text may quote any bytes. */
void story_add(json_t *findings, const char *kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The text lasts until story_forget(). */
const char *story_keep(char *text);
void story_forget(void);

/* Such as "1h5m", to the minute from an hour up; "2.5 GB"; "Tue 5 Jan 2027 08:00 CET". They last as
 * long. */
const char *story_duration(gint64 seconds);
const char *story_size(gint64 bytes);
const char *story_moment(gint64 moment);

/* As --time takes it. */
const char *story_clock(gint64 seconds);

/* As --time and --mem take them, rounded up to what a person would write. */
const char *story_time_option(gint64 seconds);
const char *story_memory_option(gint64 bytes);

gboolean story_is_active(const json_t *job);
gboolean story_is_own(const json_t *attempt);
const json_t *story_last_of(const json_t *list);
const Partition *story_partition(const Site *site, const json_t *job);

/* ATTEMPT is as history_read() gives it. */
gint64 story_elapsed(const Inquiry *inquiry, const json_t *attempt);

/* Its rows of gpu_runs, as one; NULL if there are none. */
json_t *story_gpus(const Inquiry *inquiry, const json_t *attempt);

void array_explain(const Case *known, json_t *findings);

/* JOB is as queue_list() gives it. */
void waiting_explain(const Inquiry *inquiry, const json_t *job, json_t *findings);

/* What went wrong, the gravest first; nothing for a job that went well. */
void ending_explain(const Inquiry *inquiry, const json_t *attempt, gboolean reads_output,
                    json_t *findings);

void use_explain(const Inquiry *inquiry, const json_t *attempt, json_t *findings);

/* The file of ATTEMPT's STREAM, "output" or "error"; NULL for a job that has none. */
char *output_path(const json_t *attempt, const char *stream);

/* Adds what the end of its output shows. */
void output_explain(const Inquiry *inquiry, const json_t *attempt, json_t *findings);
