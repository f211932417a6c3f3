/* This module reads figures over time, at the resolution that suits the range.
 * feature/history/history.h describes the arguments and results. It is private to this folder. */
#pragma once

#include "lib/history/history_file.h"
#include "lib/history/metrics.h"

typedef struct {
    const char *node;
    const char *name;
    const char *type;
    gint64 from;
    gint64 until;
    gint64 points;
    gboolean combine;
} SeriesQuery;

json_t *series_of_subjects(History *history, const MetricKind *kind, const SeriesQuery *query,
                           GError **error);
json_t *series_of_job(History *history, gint64 job, const SeriesQuery *query);
