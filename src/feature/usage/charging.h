/* This module copies jobs' usage from Slurm's accounting database into the store, and reads it from
 * there. The store is accountd's, or a personal cluster's own. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Records SITE's hardware, and its rates for the runs that start from now on. The head calls it
 * before Slurm starts on SITE, and so before SITE is saved. */
gboolean charging_set_rates(const Instance *instance, const Site *site, GError **error);

/* Records what jobs have used since the last call. The first call takes in the whole history. The
 * caller is root on the head, or a personal cluster's owner. */
gboolean charging_update(const Instance *instance, GError **error);

/* Asks the head to run charging_update(). Any user may call this. */
gboolean charging_request_update(const Instance *instance, GError **error);

/* Returns what charges_answer_totals() does, for the projects that the caller may see. */
json_t *charging_totals(const Instance *instance, gint64 from, gint64 until, json_t *starts,
                        GError **error);

/* Returns what usage_summary_answer() does, and takes ownership of ARGS. On a shared cluster they
 * are those of accountd's verb "report figures", which chooses the projects. */
json_t *charging_summary(const Instance *instance, json_t *args, GError **error);

/* Returns the "sums" of charges_answer_totals() for SPANS. The caller is root on the head. */
json_t *charging_sum_spans(const Instance *instance, json_t *spans, GError **error);
