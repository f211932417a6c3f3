/* This module sums up the points of chosen subjects. It is private to this folder. */
#pragma once

#include "lib/history/history_file.h"
#include "lib/history/metrics.h"

/* A Summary is all zero before anything is added to it. */
typedef struct {
    double seconds;
    double sums[METRICS_MAX];
    double weights[METRICS_MAX]; /* 0 while the figure is unknown */
} Summary;

/* A Selection puts the chosen subjects into groups, each of which has one Summary. */
typedef struct {
    const MetricKind *kind;
    json_t *groups;      /* [{node, name, type, stand_in}] */
    GHashTable *numbers; /* from a subject's id to its group's place, plus one */
    char *ids;           /* as JSON */
    gboolean is_sparse;  /* it has few of the history's subjects */
    gint64 job;          /* if it is not 0, only the samples of that job count */
} Selection;

/* Selects SUBJECTS, which are rows of that table in order. With MERGES_TYPES, the GPUs that have
 * had the same place are one group. */
Selection *summary_select(History *history, const MetricKind *kind, const json_t *subjects,
                          gboolean merges_types);
void summary_free_selection(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, summary_free_selection)

/* Returns the rows of the subjects of KIND. NODE, NAME and TYPE are "" for any. */
json_t *summary_find_subjects(History *history, const char *kind, const char *node,
                              const char *name, const char *type);

/* Adds the points of the resolution STEP, from FROM to before UNTIL, to SUMMARIES, which has one
 * for each group. */
void summary_add(History *history, const Selection *selection, gint64 step, gint64 from,
                 gint64 until, Summary *summaries);

/* Returns the mean, peak or count of the figure in COLUMN, or NAN. */
double summary_value(const Summary *summary, const MetricKind *kind, guint column);

/* Returns VALUE as JSON that prints short, or null for NAN. */
json_t *summary_to_json(double value);
