/* This module answers the routes that read the cluster's history. It asks as the user, so accountd
 * decides what they may see. */
#include "daemon/session/session_parts.h"
#include "feature/history/history.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define TIME_MAX ((gint64)1 << 36)
#define POINTS_MAX 2000
#define DEFAULT_SECONDS 86400

/* Sets the times and the points that the call asks for. Without a time, it asks for the last
 * SECONDS, or for everything if that is 0. */
static gboolean read_period(const HttpCall *call, gint64 seconds, HistoryQuery *query,
                            GError **error)
{
    const struct {
        const char *name;
        gint64 most;
        gint64 *value;
    } numbers[] = {{"from", TIME_MAX, &query->from},
                   {"until", TIME_MAX, &query->until},
                   {"points", POINTS_MAX, &query->points},
                   {"last", TIME_MAX, &seconds}};
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
        *numbers[i].value =
            http_number(call, numbers[i].name, *numbers[i].value, numbers[i].most, error);
        if (*numbers[i].value < 0)
            return FALSE;
    }
    gboolean has_from = json_object_get(call->args, "from") != NULL;
    if (has_from && *http_arg(call, "last"))
        return error_of_kind(error, TARN_ERROR_USAGE, "give 'from' or 'last', not both");
    gint64 until = query->until ? query->until : clock_now();
    if (!has_from && (seconds || *http_arg(call, "last")))
        query->from = MAX(until - seconds, 0);
    if (query->from >= until)
        return error_of_kind(error, TARN_ERROR_USAGE,
                             "the period is empty: 'from' must be before 'until', or before now");
    return TRUE;
}

json_t *history_routes_series(HttpCall *call, GError **error)
{
    HistoryQuery query = {.kind = *http_arg(call, "kind") ? http_arg(call, "kind") : "cluster",
                          .node = http_arg(call, "node"),
                          .name = http_arg(call, "name"),
                          .type = http_arg(call, "type"),
                          .combine = json_object_get(call->args, "combine") != NULL};
    if (!read_period(call, DEFAULT_SECONDS, &query, error))
        return NULL;
    return history_series(session_instance(call), &query, error);
}

json_t *history_routes_list(HttpCall *call, GError **error)
{
    HistoryQuery query = {0};
    if (!read_period(call, DEFAULT_SECONDS, &query, error))
        return NULL;
    const char *what = call->route->detail;
    const char *node = *http_arg(call, "node") ? http_arg(call, "node") : NULL;
    json_t *rows = (g_str_equal(what, "events") ? history_events : history_jobs)(
        session_instance(call), node, query.from, query.until, error);
    return rows ? json_pack("{so}", what, rows) : NULL;
}

json_t *history_routes_job(HttpCall *call, GError **error)
{
    HistoryQuery query = {0};
    if (!read_period(call, 0, &query, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) own = user_jobs_find_own(call, &failure);
    if (own)
        return history_job(session_instance(call), object_number(own, "number"), query.from,
                           query.until, query.points, error);
    /* accountd tells only an administrator of the GPUs of somebody else's job. */
    const char *id = http_arg(call, "id");
    g_autoptr(json_t) other = NULL;
    if (text_matches(id, "^[1-9][0-9]{0,9}$"))
        other = history_job(session_instance(call), g_ascii_strtoll(id, NULL, 10), query.from,
                            query.until, query.points, NULL);
    if (json_array_size(json_object_get(other, "gpus")))
        return g_steal_pointer(&other);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
