#include "lib/history/totals.h"

#include "lib/base/error.h"
#include "lib/history/summary.h"

#include <math.h>
#include <string.h>

#define EDGES_MAX 400

static gboolean check_edges(const json_t *edges, GError **error)
{
    size_t count = json_array_size(edges);
    gboolean is_sound = count >= 2 && count <= EDGES_MAX;
    for (size_t i = 0; is_sound && i < count; i++) {
        const json_t *edge = json_array_get(edges, i);
        gint64 least = i ? json_integer_value(json_array_get(edges, i - 1)) : 0;
        is_sound = json_is_integer(edge) && json_integer_value(edge) >= least &&
                   json_integer_value(edge) <= HISTORY_TIME_MAX;
    }
    if (is_sound)
        return TRUE;
    return error_of_kind(error, TARN_ERROR_INVALID,
                         "'edges' must be 2 to %d rising times, in seconds since 1970", EDGES_MAX);
}

/* Rounds EDGE to the finest resolution that is kept on both of its sides. A minute that has begun
 * counts whole, so that a period which ends now has the latest samples. */
static gint64 round_edge(const History *history, gint64 edge)
{
    guint level = HISTORY_RESOLUTIONS - 1;
    while (level > 0 &&
           history->resolutions[level - 1].since <= edge - edge % history->resolutions[level].step)
        level--;
    gint64 step = history->resolutions[level].step;
    gint64 moved = edge + (level ? step / 2 : step - 1);
    return moved - moved % step;
}

/* Each resolution takes the two ends of the period that the next coarser one cannot. */
static void add_period(History *history, const Selection *selection, gint64 from, gint64 until,
                       Summary *summaries)
{
    for (guint level = 0; from < until; level++) {
        gint64 step = history->resolutions[level].step;
        gint64 next = level + 1 < HISTORY_RESOLUTIONS ? history->resolutions[level + 1].step : 0;
        gint64 inner_from = next ? MIN((from + next - 1) / next * next, until) : until;
        gint64 inner_until = next ? MAX(until - until % next, inner_from) : until;
        summary_add(history, selection, step, from, inner_from, summaries);
        summary_add(history, selection, step, inner_until, until, summaries);
        from = inner_from;
        until = inner_until;
    }
}

static json_t *describe(const MetricKind *kind, const Summary *summary)
{
    json_t *period = json_pack("{so}", "covered", summary_to_json(summary->seconds));
    for (guint i = 0; i < kind->count; i++) {
        const char *name = kind->metrics[i].name;
        double value = summary_value(summary, kind, i);
        if (isnan(value))
            continue;
        json_object_set_new(period, name, summary_to_json(value));
        if (g_str_equal(name, "busy"))
            json_object_set_new(period, "busy_seconds",
                                summary_to_json(value * summary->weights[i] / 100));
        if (g_str_equal(name, "power"))
            json_object_set_new(period, "energy", summary_to_json(value * summary->weights[i]));
    }
    return period;
}

json_t *totals_read(History *history, const MetricKind *kind, const json_t *edges, GError **error)
{
    if (!check_edges(edges, error))
        return NULL;
    const json_t *subjects = summary_find_subjects(history, kind->name, "", "", "");
    g_autoptr(Selection) selection = summary_select(history, kind, subjects, FALSE);
    guint count = json_array_size(selection->groups);
    g_autofree Summary *summaries = g_new(Summary, count + 1);
    gint64 from = round_edge(history, json_integer_value(json_array_get(edges, 0)));
    for (size_t i = 1; i < json_array_size(edges); i++) {
        gint64 until = round_edge(history, json_integer_value(json_array_get(edges, i)));
        memset(summaries, 0, count * sizeof *summaries);
        add_period(history, selection, from, until, summaries);
        for (guint j = 0; j < count; j++)
            object_append(json_array_get(selection->groups, j), "periods",
                          describe(kind, &summaries[j]));
        from = MAX(from, until);
    }
    return json_incref(selection->groups);
}
