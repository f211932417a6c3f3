/* This module reads the charges of a span of time in one pass, and adds them up. `tarn usage` and
 * `tarn report` both take their figures from it, so they agree. */
#pragma once

#include "lib/store/periods.h"
#include "lib/store/store.h"

/* These are the sums of some runs. Amounts of GPUs and cores are in seconds. */
typedef struct {
    gboolean has_runs;
    gint64 jobs; /* the runs that started */
    double gpu, core, weighted;
    double cost;                                /* the price for an hour, times seconds */
    const char *first_currency, *last_currency; /* in alphabetical order; NULL without a price */
    double measured, busy;                      /* of GPU: what the meter saw, and saw at work */
    double powered;                             /* of GPU: that for which the energy is known */
    double energy;                              /* joules */
} UsageSum;

/* This is one person in one project, which has its present name. */
typedef struct {
    const char *project;
    char *user;
    UsageSum months[]; /* one for each of the scan's months */
} UsageHolder;

/* This is one row of the table charges. */
typedef struct {
    Store *store;
    gint64 job, submitted, started, ended;
    gint64 waited; /* -1 if it is not known */
    gboolean is_first_part;
    gboolean was_suspended;
    const UsageHolder *holder;
    const char *gpu_type; /* NULL without GPUs; it lasts until the next row */
    UsageSum each_second;
} UsagePart;

typedef void UsagePartHandler(const UsagePart *part, gpointer data);

/* Reads the runs that overlap MONTHS, and returns an array of UsageHolder. PROJECTS is an array of
 * the present names of those to read, or NULL for all. TAKE, which may be NULL, gets each row. The
 * parts of one run follow each other. */
GPtrArray *usage_scan(Store *store, const Periods *months, const json_t *projects,
                      UsagePartHandler *take, gpointer data);

/* Sets *FIRST to the start of the first run on record, and *LAST to the moment after the end of the
 * last. Returns FALSE if there is none. */
gboolean usage_scan_extent(Store *store, gint64 *first, gint64 *last);

/* Adds what PART has used from FROM to UNTIL. */
void usage_sum_add_part(UsageSum *sum, const UsagePart *part, gint64 from, gint64 until);

/* Adds what PART has used in each of PERIODS to SUMS, which has an element for each. */
void usage_sum_spread_part(UsageSum *sums, const UsagePart *part, const Periods *periods);

void usage_sum_add(UsageSum *sum, const UsageSum *more);

/* Returns {jobs, gpu_hours, core_hours, weighted_gpu_hours, cost, currency, gpu_busy_percent}. The
 * cost is null if no run had a price, or if their currencies differ. The percentage is null if
 * nothing was measured. */
json_t *usage_sum_to_json(const UsageSum *sum);
