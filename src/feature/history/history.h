/* This module reads the cluster's history from any machine, as any user. The head keeps it, and
 * accountd answers for it; a personal cluster, and accountd itself, read the file directly.
 *
 * Times are seconds since the epoch. A GPU is named by its node and its index, as nvidia-smi and
 * gpu_outages.h number it. A figure that is not known is null in a series, and absent elsewhere.
 * lib/history/metrics.h lists the figures. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Each function below is one of accountd's verbs, which is named in its comment. Their arguments
 * have the names of the parameters, and of the fields of HistoryQuery. */

/* "history latest" returns the newest sample of everything:
 *
 *   {now, cluster: {at, FIGURES}, areas: {NAME: {at, FIGURES}},
 *    nodes: {NAME: {at, stale, stand_in, FIGURES, disks: {PATH: {FIGURES}},
 *                   gpus: [{index, uuid, type, product, bus_id, minor, jobs, FIGURES, READINGS}]}}}
 *
 * "nodes" has every machine that has reported, the head included. One that is "stale" has missed
 * its deliveries, and its figures must not be shown as present ones. "jobs" has the numbers of
 * those that had the GPU then. It is absent if there were none, or if PrivateData hides jobs. */
json_t *history_latest(const Instance *instance, GError **error);

typedef struct {
    const char *kind; /* "gpu", "gpu_type", "node", "disk", "area" or "cluster" */
    const char *node; /* NULL or "" for all */
    const char *name; /* a GPU's index, a disk's path or an area's name; NULL or "" for all */
    const char *type; /* only the GPUs of this type; NULL or "" for all */
    gint64 from;
    gint64 until;     /* 0 for now */
    gint64 points;    /* the most that are wanted; 0 for 500, and at most 2000 */
    gboolean combine; /* one series for all that match: shares are averaged, amounts added up */
} HistoryQuery;

/* "history series" returns
 *
 *   {from, step, count, series: [{node, name, type, stand_in, values: {FIGURE: [COUNT numbers]}}]}
 *
 * Point I covers STEP seconds from FROM + I * STEP. FROM is rounded down to a multiple of STEP,
 * which is a minute at least. "covered" is among the values, and has the seconds of each point
 * that were measured. It fails if the answer would have more than 200,000 points. */
json_t *history_series(const Instance *instance, const HistoryQuery *query, GError **error);

/* "history totals" sums up each period between two of EDGES, an array of up to 400 rising times:
 *
 *   [{node, name, type, stand_in, periods: [{covered, FIGURES, SUMS}]}]
 *
 * There is an entry for everything of KIND. A figure is the mean over the seconds "covered", or the
 * peak or the count where it is one. A GPU's SUMS are "busy_seconds" and "energy", in joules. Edges
 * count to the minute, hour or day, whichever is still kept. The caller keeps EDGES. */
json_t *history_totals(const Instance *instance, const char *kind, json_t *edges, GError **error);

/* "history events" returns the newest 1000 events of NODE, or of all if that is NULL, newest first:
 *
 *   [{at, node, gpu, kind, text}]
 *
 * "gpu" is null for the node's own. The kinds are drain, down, resume, disabled, enabled, xid,
 * test, replaced and boot. UNTIL may be 0. */
json_t *history_events(const Instance *instance, const char *node, gint64 from, gint64 until,
                       GError **error);

/* "history outages" returns the times out of service that overlap FROM to UNTIL, cut to fit:
 *
 *   [{node, gpu, from, until, ongoing, reason, gpus: {TYPE: COUNT}}]
 *
 * "gpu" is null where the whole node was out. "gpus" counts the GPUs that this took away. A GPU's
 * own outage pauses while its node is out, so the seconds can be added up. */
json_t *history_outages(const Instance *instance, const char *node, gint64 from, gint64 until,
                        GError **error);

/* "history job" returns the GPUs that the job with the number JOB has or had, with a row for each
 * GPU and attempt. Only its owner and administrators get any. FROM and UNTIL narrow the series, and
 * may be 0.
 *
 *   {gpus: [{node, gpu, from, until, running, shared}], from, step, count, series}
 *
 * "shared" is TRUE for a slice, or if another job had the GPU too, where the figures are still the
 * whole GPU's. The rest is as in history_series(), with a series for each GPU, which has only the
 * samples that were taken while the job had it. */
json_t *history_job(const Instance *instance, gint64 job, gint64 from, gint64 until, gint64 points,
                    GError **error);

/* "history jobs" returns the newest 1000 uses of NODE's GPUs that overlap FROM to UNTIL. A user
 * gets their own, and an administrator all.
 *
 *   [{job, user, node, gpu, from, until, running, shared}] */
json_t *history_jobs(const Instance *instance, const char *node, gint64 from, gint64 until,
                     GError **error);

/* Sends the REQUEST that follows "history" in a verb's name. It takes ownership of ARGS. */
json_t *history_ask(const Instance *instance, const char *request, json_t *args, GError **error);

/* "history put" stores a DELIVERY, which lib/history/ingest.h describes, and takes ownership of it.
 * Only root may, or a personal cluster's owner. */
json_t *history_put(const Instance *instance, json_t *delivery, GError **error);
