#include "lib/history/summary.h"

#include <math.h>

/* Finding one point by its key costs as much as passing over this many. */
#define SEEK_COST 8
#define FIGURES "seconds, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10"
#define COLUMNS "subject, " FIGURES
#define FIRST_VALUE 2
/* A figure below WHOLE_FROM is rounded to a fraction that has a short decimal form. */
#define WHOLE_FROM 1000
#define FRACTION 64

json_t *summary_find_subjects(History *history, const char *kind, const char *node,
                              const char *name, const char *type)
{
    return store_rows(history->store,
                      "SELECT id, node, name, type, stand_in AS is_stand_in FROM subjects WHERE "
                      "kind = ?1 AND (?2 = '' OR node = ?2) AND ?3 IN ('', name) AND ?4 IN ('', "
                      "type) ORDER BY node, CAST(name AS INTEGER), name, id",
                      TEXT(kind), TEXT(node), TEXT(name), TEXT(type));
}

static gboolean has_same_place(const json_t *a, const json_t *b)
{
    return g_ascii_strcasecmp(object_text(a, "node"), object_text(b, "node")) == 0 &&
           g_str_equal(object_text(a, "name"), object_text(b, "name"));
}

Selection *summary_select(History *history, const MetricKind *kind, const json_t *subjects,
                          gboolean merges_types)
{
    Selection *selection = g_new(Selection, 1);
    *selection =
        (Selection){.kind = kind, .groups = json_array(), .numbers = g_hash_table_new(NULL, NULL)};
    g_autoptr(json_t) ids = json_array();
    for (size_t i = 0; i < json_array_size(subjects); i++) {
        json_t *group = json_copy(json_array_get(subjects, i));
        guint id = object_number(group, "id");
        json_object_del(group, "id");
        /* The group is described by its newest subject. */
        if (merges_types && i > 0 && has_same_place(group, json_array_get(subjects, i - 1)))
            json_array_remove(selection->groups, json_array_size(selection->groups) - 1);
        json_array_append_new(selection->groups, group);
        json_array_append_new(ids, json_integer(id));
        g_hash_table_insert(selection->numbers, GUINT_TO_POINTER(id),
                            GSIZE_TO_POINTER(json_array_size(selection->groups)));
    }
    selection->ids = json_dumps(ids, JSON_COMPACT);
    gint64 all =
        object_number(store_row(history->store, "SELECT count(*) AS n FROM subjects"), "n");
    selection->is_sparse = (gint64)json_array_size(ids) * SEEK_COST < all;
    return selection;
}

void summary_free_selection(Selection *selection)
{
    json_decref(selection->groups);
    g_hash_table_unref(selection->numbers);
    g_free(selection->ids);
    g_free(selection);
}

typedef struct {
    const Selection *selection;
    Summary *summaries;
} Adding;

static void add_point(const double *row, gpointer data)
{
    const Adding *adding = data;
    const MetricKind *kind = adding->selection->kind;
    gsize number = GPOINTER_TO_SIZE(
        g_hash_table_lookup(adding->selection->numbers, GUINT_TO_POINTER((guint)row[0])));
    if (!number)
        return;
    Summary *summary = &adding->summaries[number - 1];
    summary->seconds += row[1];
    for (guint i = 0; i < kind->count; i++) {
        double value = row[FIRST_VALUE + i];
        MetricRule rule = kind->metrics[i].rule;
        if (isnan(value))
            continue;
        summary->sums[i] =
            rule == METRIC_PEAK ? MAX(summary->sums[i], value) : summary->sums[i] + value;
        summary->weights[i] =
            rule == METRIC_PEAK || rule == METRIC_COUNT ? 1 : summary->weights[i] + row[1];
    }
}

#define JOB_SLOTS "FROM job_gpus u CROSS JOIN slots l "
#define IN_JOB_SLOTS                                                                               \
    "u.job = ?4 AND coalesce(u.person = ?5, 1) AND l.step = ?1 AND l.at >= ?2 AND l.at < ?3 "
#define IS_ITS_GPU "s.kind = 'gpu' AND s.node = u.node AND s.name = CAST(u.gpu AS TEXT) "
#define IS_ITS_POINT "(j.step, j.at, j.subject) = (?1, l.at, u.id) "

/* A job has its own points, and its GPUs' for the other slots that it has filled. */
static void add_job_points(History *history, Adding *adding, gint64 step, gint64 from, gint64 until)
{
    store_numbers(history->store, add_point, adding,
                  "SELECT (SELECT max(s.id) FROM subjects s WHERE " IS_ITS_GPU "), " FIGURES
                  " " JOB_SLOTS "CROSS JOIN job_points j WHERE " IN_JOB_SLOTS "AND " IS_ITS_POINT
                  "UNION ALL SELECT " COLUMNS " " JOB_SLOTS
                  "CROSS JOIN subjects s CROSS JOIN points p WHERE " IN_JOB_SLOTS "AND " IS_ITS_GPU
                  "AND (p.step, p.at, p.subject) = (?1, l.at, s.id) AND l.at >= u.began AND l.at + "
                  "?1 <= u.sampled AND NOT EXISTS (SELECT 1 FROM job_points j WHERE " IS_ITS_POINT
                  ")",
                  NUMBER(step), NUMBER(from), NUMBER(until), NUMBER(adding->selection->job),
                  TEXT(history->viewer));
}

void summary_add(History *history, const Selection *selection, gint64 step, gint64 from,
                 gint64 until, Summary *summaries)
{
    Adding adding = {selection, summaries};
    if (selection->job)
        add_job_points(history, &adding, step, from, until);
    else if (selection->is_sparse)
        store_numbers(history->store, add_point, &adding,
                      "SELECT " COLUMNS " FROM points WHERE step = ?1 AND at IN (SELECT at FROM "
                      "slots WHERE step = ?1 AND at >= ?2 AND at < ?3) AND subject IN (SELECT "
                      "value FROM json_each(?4))",
                      NUMBER(step), NUMBER(from), NUMBER(until), TEXT(selection->ids));
    else
        store_numbers(history->store, add_point, &adding,
                      "SELECT " COLUMNS " FROM points WHERE step = ? AND at >= ? AND at < ?",
                      NUMBER(step), NUMBER(from), NUMBER(until));
}

double summary_value(const Summary *summary, const MetricKind *kind, guint column)
{
    if (summary->weights[column] <= 0)
        return NAN;
    return summary->sums[column] / summary->weights[column] * kind->metrics[column].unit;
}

json_t *summary_to_json(double value)
{
    if (isnan(value))
        return json_null();
    double rounded = value < WHOLE_FROM ? round(value * FRACTION) / FRACTION : round(value);
    if (rounded == floor(rounded) && rounded < (double)G_MAXINT64)
        return json_integer((json_int_t)rounded);
    return json_real(rounded);
}
