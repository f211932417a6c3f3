#include "lib/history/series.h"

#include "lib/base/error.h"
#include "lib/history/records.h"
#include "lib/history/summary.h"

#include <math.h>
#include <string.h>

#define POINTS_DEFAULT 500
#define POINTS_LEAST 2
#define POINTS_MOST 2000
#define ANSWER_POINTS_MOST 200000
/* A coarser resolution is read if that leaves at least this part of the wanted points. */
#define COARSER_PART 3

typedef struct {
    gint64 resolution;
    gint64 from, step, count;
} Grid;

static gint64 divide_up(gint64 number, gint64 by)
{
    return (number + by - 1) / by;
}

static gint64 limit_points(gint64 points)
{
    return points ? CLAMP(points, POINTS_LEAST, POINTS_MOST) : POINTS_DEFAULT;
}

static Grid plan_grid(const History *history, gint64 from, gint64 until, gint64 points)
{
    /* One point is kept for rounding FROM down. */
    gint64 wanted = MAX(divide_up(until - from, points - 1), 1);
    const HistoryResolution *chosen = history->resolutions;
    const HistoryResolution *coarsest = &history->resolutions[HISTORY_RESOLUTIONS - 1];
    while (chosen < coarsest && (from < chosen->since || chosen[1].step <= COARSER_PART * wanted))
        chosen++;
    Grid grid = {chosen->step, .step = divide_up(wanted, chosen->step) * chosen->step};
    grid.from = from - from % grid.step;
    grid.count = MAX(divide_up(until - grid.from, grid.step), 1);
    return grid;
}

static void add_values(json_t *series, const MetricKind *kind)
{
    json_t *values = object_child(series, "values");
    json_object_set_new(values, "covered", json_array());
    for (guint i = 0; i < kind->count; i++)
        json_object_set_new(values, kind->metrics[i].name, json_array());
}

static void append_point(json_t *series, const MetricKind *kind, const Summary *summary)
{
    const json_t *values = json_object_get(series, "values");
    json_array_append_new(json_object_get(values, "covered"), summary_to_json(summary->seconds));
    for (guint i = 0; i < kind->count; i++)
        json_array_append_new(json_object_get(values, kind->metrics[i].name),
                              summary_to_json(summary_value(summary, kind, i)));
}

/* An amount of a subject that was measured for a part of the point counts for that part, so that a
 * GPU and the one that replaced it are not added up. */
static Summary combine(const MetricKind *kind, const Summary *summaries, guint count)
{
    Summary all = {0};
    for (guint i = 0; i < count; i++) {
        all.seconds = MAX(all.seconds, summaries[i].seconds);
        for (guint j = 0; j < kind->count; j++) {
            MetricRule rule = kind->metrics[j].rule;
            double sum = summaries[i].sums[j];
            double weight = summaries[i].weights[j];
            all.sums[j] = rule == METRIC_PEAK ? MAX(all.sums[j], sum) : all.sums[j] + sum;
            all.weights[j] =
                rule == METRIC_SHARE ? all.weights[j] + weight : MAX(all.weights[j], weight);
        }
    }
    return all;
}

static json_t *describe_all(const Selection *selection, const SeriesQuery *query)
{
    gboolean has_stand_in = FALSE;
    for (size_t i = 0; i < json_array_size(selection->groups); i++)
        has_stand_in |= object_flag(json_array_get(selection->groups, i), "stand_in");
    return json_pack("[{ss ss ss sb}]", "node", query->node, "name", query->name, "type",
                     query->type, "stand_in", has_stand_in);
}

/* Fills SERIES, which it takes. That has an object for each group, or one that COMBINES them. */
static json_t *read_grid(History *history, const Selection *selection, const Grid *grid,
                         json_t *series, gboolean combines)
{
    const MetricKind *kind = selection->kind;
    guint count = json_array_size(selection->groups);
    g_autofree Summary *summaries = g_new(Summary, count + 1);
    for (size_t i = 0; i < json_array_size(series); i++)
        add_values(json_array_get(series, i), kind);
    for (gint64 point = 0; point < grid->count; point++) {
        gint64 from = grid->from + point * grid->step;
        memset(summaries, 0, count * sizeof *summaries);
        summary_add(history, selection, grid->resolution, from, from + grid->step, summaries);
        if (combines)
            summaries[0] = combine(kind, summaries, count);
        for (size_t i = 0; i < json_array_size(series); i++)
            append_point(json_array_get(series, i), kind, &summaries[i]);
    }
    return json_pack("{sI sI sI so}", "from", (json_int_t)grid->from, "step",
                     (json_int_t)grid->step, "count", (json_int_t)grid->count, "series", series);
}

json_t *series_of_subjects(History *history, const MetricKind *kind, const SeriesQuery *query,
                           GError **error)
{
    const json_t *subjects =
        summary_find_subjects(history, kind->name, query->node, query->name, query->type);
    g_autoptr(Selection) selection = summary_select(history, kind, subjects, TRUE);
    Grid grid = plan_grid(history, query->from, query->until, limit_points(query->points));
    if (query->combine)
        return read_grid(history, selection, &grid, describe_all(selection, query), TRUE);
    if (grid.count * (gint64)json_array_size(selection->groups) > ANSWER_POINTS_MOST) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_TOO_LARGE,
                    "that is more than %d points; name a node, or ask for fewer points",
                    ANSWER_POINTS_MOST);
        return NULL;
    }
    return read_grid(history, selection, &grid, json_incref(selection->groups), FALSE);
}

static gboolean is_same_gpu(const json_t *a, const json_t *b)
{
    return g_str_equal(object_text(a, "node"), object_text(b, "node")) &&
           object_number(a, "gpu") == object_number(b, "gpu");
}

/* USES are in the order of their GPUs. */
static json_t *find_gpus(History *history, const json_t *uses)
{
    json_t *subjects = json_array();
    for (size_t i = 0; i < json_array_size(uses); i++) {
        const json_t *use = json_array_get(uses, i);
        g_autofree char *index = g_strdup_printf("%u", (guint)object_number(use, "gpu"));
        if (i == 0 || !is_same_gpu(use, json_array_get(uses, i - 1)))
            json_array_extend(subjects, summary_find_subjects(history, "gpu",
                                                              object_text(use, "node"), index, ""));
    }
    return subjects;
}

json_t *series_of_job(History *history, gint64 job, const SeriesQuery *query)
{
    json_t *uses = records_gpus_of_job(history, job);
    gint64 from = json_array_size(uses) ? G_MAXINT64 : history->now;
    gint64 until = 0;
    for (size_t i = 0; i < json_array_size(uses); i++) {
        from = MIN(from, object_number(json_array_get(uses, i), "from"));
        until = MAX(until, object_number(json_array_get(uses, i), "until"));
    }
    from = MAX(from, query->from);
    until = MIN(until, query->until);
    g_autoptr(json_t) subjects = find_gpus(history, uses);
    g_autoptr(Selection) selection =
        summary_select(history, metrics_find_kind("gpu"), subjects, TRUE);
    selection->job = job;
    gint64 most = ANSWER_POINTS_MOST / MAX((gint64)json_array_size(selection->groups), 1);
    Grid grid = plan_grid(history, from, MAX(from, until),
                          MAX(MIN(limit_points(query->points), most), POINTS_LEAST));
    json_t *result = read_grid(history, selection, &grid, json_incref(selection->groups), FALSE);
    json_object_set_new(result, "gpus", uses);
    return result;
}
