/* This module holds and reports the figures of one job that the meter follows. It is private to the
 * meter. */
#pragma once

#include "lib/site/site.h"
#include "lib/state/instance.h"

#define METERED_JOB_GPUS_MAX 64

typedef struct {
    guint id;
    guint gpus[METERED_JOB_GPUS_MAX];
    guint count;
    gint64 began; /* seconds since the epoch */
    /* These three times are on the monotonic clock. */
    gint64 found;
    gint64 sampled;
    gint64 reported;
    /* The figures below are as in the table gpu_runs, but their times are in microseconds. */
    guint64 worked; /* a bit for each GPU */
    gint64 measured, busy, idle;
    double energy; /* joules */
    guint64 peak, size;
    guint64 held, allowed;
    guint64 limit; /* of its memory, where no control group says so; 0 until it is needed */
    gboolean is_listed;
} MeteredJob;

/* Sends JOB's figures to be recorded, and acts on the answer. A child process does the work, and
 * the caller must reap it. */
void metered_job_report(const Instance *instance, const Site *site, const MeteredJob *job,
                        gboolean has_ended);

/* Returns the bytes that Slurm has given JOB on a node, on average, or 0 if Slurm does not say. */
guint64 metered_job_limit(const Instance *instance, const MeteredJob *job);
