#include "lib/history/requests.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/history/ingest.h"
#include "lib/history/outages.h"
#include "lib/history/records.h"
#include "lib/history/series.h"
#include "lib/history/timing.h"
#include "lib/history/totals.h"
#include "lib/rpc/arguments.h"

#define QUOTED_MAX 40

/* Every request takes its arguments from this one struct. */
typedef struct {
    const char *kind, *node, *name, *type;
    gint64 from, until, points, job;
    gboolean combine;
    RpcArray edges;
    const json_t *json;
} Arguments;

static const RpcField argument_fields[] = {RPC_OPTIONAL(Arguments, kind),
                                           RPC_OPTIONAL(Arguments, node),
                                           RPC_OPTIONAL(Arguments, name),
                                           RPC_OPTIONAL(Arguments, type),
                                           RPC_OPTIONAL(Arguments, from),
                                           RPC_OPTIONAL(Arguments, until),
                                           RPC_OPTIONAL(Arguments, points),
                                           RPC_OPTIONAL(Arguments, job),
                                           RPC_OPTIONAL(Arguments, combine),
                                           RPC_OPTIONAL(Arguments, edges),
                                           RPC_END(Arguments)};

static const MetricKind *find_kind(const Arguments *args, GError **error)
{
    const MetricKind *kind = metrics_find_kind(args->kind);
    if (!kind)
        g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID,
                    "'kind' must be gpu, gpu_type, node, disk, area or cluster");
    return kind;
}

static json_t *answer_put(History *history, const Arguments *args, GError **error)
{
    return ingest_delivery(history, args->json, error);
}

static json_t *answer_latest(History *history, G_GNUC_UNUSED const Arguments *args,
                             G_GNUC_UNUSED GError **error)
{
    return records_latest(history);
}

static json_t *answer_series(History *history, const Arguments *args, GError **error)
{
    const MetricKind *kind = find_kind(args, error);
    SeriesQuery query = {args->node,  args->name,   args->type,   args->from,
                         args->until, args->points, args->combine};
    return kind ? series_of_subjects(history, kind, &query, error) : NULL;
}

static json_t *answer_totals(History *history, const Arguments *args, GError **error)
{
    const MetricKind *kind = find_kind(args, error);
    return kind ? totals_read(history, kind, args->edges.items, error) : NULL;
}

static json_t *answer_events(History *history, const Arguments *args, G_GNUC_UNUSED GError **error)
{
    return records_events(history, args->node, args->from, args->until);
}

static json_t *answer_outages(History *history, const Arguments *args, G_GNUC_UNUSED GError **error)
{
    return outages_list(history, args->node, args->from, args->until);
}

static json_t *answer_job(History *history, const Arguments *args, G_GNUC_UNUSED GError **error)
{
    SeriesQuery query = {.from = args->from, .until = args->until, .points = args->points};
    return series_of_job(history, args->job, &query);
}

static json_t *answer_jobs(History *history, const Arguments *args, G_GNUC_UNUSED GError **error)
{
    return records_jobs(history, args->node, args->from, args->until);
}

typedef struct {
    const char *name;
    json_t *(*answer)(History *history, const Arguments *args, GError **error);
} Request;

static const Request requests[] = {
    {"put", answer_put},       {"latest", answer_latest}, {"series", answer_series},
    {"totals", answer_totals}, {"events", answer_events}, {"outages", answer_outages},
    {"job", answer_job},       {"jobs", answer_jobs},
};

static const Request *find_request(const char *name, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(requests); i++)
        if (g_str_equal(requests[i].name, name))
            return &requests[i];
    g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID, "the history has no request '%s'",
                text_quotable(name, QUOTED_MAX));
    return NULL;
}

static gboolean settle_range(Arguments *args, gint64 now, GError **error)
{
    if (!args->until)
        args->until = MAX(now, args->from);
    if (args->from < 0 || args->until > HISTORY_TIME_MAX)
        return error_of_kind(error, TARN_ERROR_INVALID,
                             "'from' and 'until' must be seconds since 1970");
    if (args->until < args->from)
        return error_of_kind(error, TARN_ERROR_INVALID, "'until' must not be before 'from'");
    return TRUE;
}

json_t *history_requests_answer(const Instance *instance, const char *name, const json_t *json,
                                const char *viewer, GError **error)
{
    const Request *request = find_request(name, error);
    g_autofree Arguments *args = request ? rpc_unpack(json, argument_fields, error) : NULL;
    if (!args)
        return NULL;
    args->json = json;
    g_autofree char *path = instance_path(instance, STATE_HISTORY_FILE);
    g_autoptr(History) history = history_file_open(path, request->answer == answer_put, error);
    if (!history || !settle_range(args, history->now, error))
        return NULL;
    history->viewer = viewer;
    history->members = instance->machine ? instance->machine->members : NULL;
    history->stale_after = history_stale_after(history->members ? history->members->len : 0);
    g_autoptr(json_t) result = request->answer(history, args, error);
    if (!result || !store_commit(history->store, error))
        return NULL;
    return g_steal_pointer(&result);
}
