/* This module lists the figures that the history keeps for each kind of subject.
 *
 *   gpu      busy (%), memory (bytes), memory_size, power (W), temperature (C), temperature_peak,
 *            throttled (% of the time, by heat or the hardware's brake), capped (% of the time, by
 *            the power limit), corrected and uncorrected (new memory errors), xids (new errors)
 *   gpu_type sums over all GPUs of a type: gpu_seconds that were sampled, energy (J), powered (the
 *            GPU seconds with a known power), busy_seconds, and rated (those with a known "busy")
 *   node     cpu (%), memory (bytes), memory_size, disk_read, disk_written, received and sent
 *            (bytes a second)
 *   disk     used, size and free (bytes), for each file system of a machine that tarn uses
 *   area     used, size and free, for the file system of each storage area
 *   cluster  running and waiting (jobs), wait_mean and wait_longest (seconds so far, of the jobs
 *            that could start), gpus, gpus_allocated and gpus_out (of service)
 *
 * A GPU's latest sample also has these readings, which are not kept: memory_busy (%), power_limit
 * (W), energy (J since the driver was loaded), temperature_limit (C, at which it slows down),
 * sm_clock and memory_clock (MHz), throttle_reasons (NVML's bits), corrected_total and
 * uncorrected_total (since the driver was loaded), and last_xid. */
#pragma once

#include <glib.h>

#define METRICS_MAX 11

typedef enum {
    METRIC_SHARE,  /* It is averaged over time, and over subjects. */
    METRIC_AMOUNT, /* It is averaged over time, and added up over subjects. */
    METRIC_PEAK,
    METRIC_COUNT,
} MetricRule;

typedef struct {
    const char *name;
    MetricRule rule;
    double unit;        /* what 1 stands for in the file */
    const char *source; /* its key in a sample, if that is not its name */
} Metric;

/* A figure's place in its list is its column in the file, so a new one goes at the end. */
typedef struct {
    const char *name;
    guint count;
    Metric metrics[METRICS_MAX];
} MetricKind;

/* Returns the kind called NAME, or NULL. */
const MetricKind *metrics_find_kind(const char *name);
