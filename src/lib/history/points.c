#include "lib/history/points.h"

#include "lib/history/timing.h"

#include <math.h>

#define VALUE_MAX 1e13 /* in the file's units; a day of it still fits in 63 bits */
#define KEY_COLUMNS 4
/* A job's first sample, which began before the job, has ended by this time after its start. */
#define FIRST_SAMPLE_MOST (5 * HISTORY_SAMPLE_PAUSE)

typedef struct {
    const MetricKind *kind;
    char *sql;
    gint64 subject;
    gint64 from, until;
    double values[METRICS_MAX]; /* NAN where unknown */
    gboolean is_measured;       /* it has more than counts */
} Measurement;

/* Where only one of two samples has a figure, its average stands for both. */
static void add_merge(GString *sql, MetricRule rule, guint column)
{
    g_autofree char *old = g_strdup_printf("v%u", column);
    g_autofree char *new = g_strdup_printf("excluded.v%u", column);
    if (rule == METRIC_PEAK)
        g_string_append_printf(sql, ", %s = coalesce(max(%s, %s), %s, %s)", old, old, new, old,
                               new);
    else if (rule == METRIC_COUNT)
        g_string_append_printf(sql, ", %s = coalesce(%s + %s, %s, %s)", old, old, new, old, new);
    else
        g_string_append_printf(sql,
                               ", %s = coalesce(%s + %s, round((seconds + excluded.seconds) * "
                               "coalesce(1.0 * %s / seconds, 1.0 * %s / excluded.seconds)))",
                               old, old, new, old, new);
}

static char *make_statement(const char *table, const MetricKind *kind)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO %s VALUES (?, ?, ?, ?", table);
    for (guint i = 0; i < METRICS_MAX; i++)
        g_string_append(sql, i < kind->count ? ", ?" : ", NULL");
    g_string_append(sql, ") ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds");
    for (guint i = 0; i < kind->count; i++)
        add_merge(sql, kind->metrics[i].rule, i);
    return g_string_free(sql, FALSE);
}

/* Returns FALSE if FIGURES have nothing to record. */
static gboolean read_figures(Measurement *measurement, const json_t *figures)
{
    gboolean has_counted = FALSE;
    for (guint i = 0; i < measurement->kind->count; i++) {
        const Metric *metric = &measurement->kind->metrics[i];
        const json_t *given =
            json_object_get(figures, metric->source ? metric->source : metric->name);
        double value = json_number_value(given) / metric->unit;
        gboolean is_known = json_is_number(given) && value >= 0 && value <= VALUE_MAX;
        /* A sample that stands for no time has only its counts. */
        is_known &= metric->rule == METRIC_COUNT || measurement->from < measurement->until;
        measurement->values[i] = is_known ? value : NAN;
        if (is_known && metric->rule == METRIC_COUNT)
            has_counted |= value > 0;
        else if (is_known)
            measurement->is_measured = TRUE;
    }
    return measurement->is_measured || has_counted;
}

/* Returns what is stored of the figure in COLUMN for the part from FROM to UNTIL. */
static gint64 part_of(const Measurement *measurement, guint column, gint64 from, gint64 until)
{
    double value = measurement->values[column];
    MetricRule rule = measurement->kind->metrics[column].rule;
    if (rule == METRIC_PEAK)
        return llround(value);
    if (rule != METRIC_COUNT)
        return llround(value * (double)(until - from));
    double length = (double)(measurement->until - measurement->from);
    return llround(value * (double)(until - measurement->from) / length) -
           llround(value * (double)(from - measurement->from) / length);
}

static void add_to_slot(Store *store, const Measurement *measurement, gint64 step, gint64 slot)
{
    gint64 from = MAX(slot, measurement->from);
    gint64 until = MIN(slot + step, measurement->until);
    StoreValue values[KEY_COLUMNS + METRICS_MAX + 1] = {
        NUMBER(step), NUMBER(slot), NUMBER(measurement->subject),
        NUMBER(measurement->is_measured ? until - from : 0)};
    for (guint i = 0; i < measurement->kind->count; i++)
        values[KEY_COLUMNS + i] = isnan(measurement->values[i])
                                      ? (StoreValue)TEXT(NULL)
                                      : (StoreValue)NUMBER(part_of(measurement, i, from, until));
    store_run_with(store, measurement->sql, values);
}

static gint64 find_subject(Store *store, const PointSubject *subject)
{
    const StoreValue *key =
        STORE_VALUES(TEXT(subject->kind), TEXT(subject->node), TEXT(subject->name),
                     TEXT(subject->type), NUMBER(subject->is_stand_in));
    const json_t *rows = store_rows_with(
        store, "SELECT id FROM subjects WHERE (kind, node, name, type, stand_in) = (?, ?, ?, ?, ?)",
        key);
    if (!json_array_size(rows))
        rows = store_rows_with(
            store, "INSERT INTO subjects VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", key);
    return object_number(json_array_get(rows, 0), "id");
}

/* One slot more than is kept lets the expiry see that earlier ones are left out. What stands for no
 * time goes in the second before UNTIL. */
static gint64 first_slot(const HistoryResolution *resolution, gint64 from, gint64 until)
{
    gint64 first = MAX(MIN(from, until - 1), until - (resolution->kept + 1) * resolution->step);
    return MAX(first - first % resolution->step, resolution->since);
}

gboolean points_add(History *history, const PointSubject *subject, const json_t *figures,
                    gint64 from, gint64 until)
{
    Measurement measurement = {metrics_find_kind(subject->kind), .from = from, .until = until};
    if (!read_figures(&measurement, figures))
        return FALSE;
    if (from == until)
        measurement.from = until - 1;
    g_autofree char *sql = make_statement("points", measurement.kind);
    measurement.sql = sql;
    measurement.subject = find_subject(history->store, subject);
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++) {
        gint64 step = history->resolutions[i].step;
        for (gint64 slot = first_slot(&history->resolutions[i], from, until); slot < until;
             slot += step)
            add_to_slot(history->store, &measurement, step, slot);
    }
    return TRUE;
}

/* The power and the counts are those of the whole time since the sample before. */
static void keep_momentary(Measurement *measurement)
{
    for (guint i = 0; i < measurement->kind->count; i++) {
        const Metric *metric = &measurement->kind->metrics[i];
        if (metric->rule == METRIC_COUNT || g_str_equal(metric->name, "power"))
            measurement->values[i] = NAN;
    }
}

void points_add_to_use(History *history, gint64 use, gint64 began, const json_t *figures,
                       gint64 from, gint64 until)
{
    Measurement measurement = {metrics_find_kind("gpu"), .subject = use, .from = MAX(from, began),
                               .until = until};
    if (measurement.from >= until || !read_figures(&measurement, figures))
        return;
    if (began >= from)
        keep_momentary(&measurement);
    g_autofree char *sql = make_statement("job_points", measurement.kind);
    measurement.sql = sql;
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++) {
        gint64 step = history->resolutions[i].step;
        for (gint64 slot = first_slot(&history->resolutions[i], measurement.from, until);
             slot < until; slot += step) {
            add_to_slot(history->store, &measurement, step, slot);
            /* Where the job fills a slot, the GPU's point says the same. */
            if (slot + step <= until && slot >= began + FIRST_SAMPLE_MOST)
                store_run(history->store,
                          "DELETE FROM job_points WHERE (step, at, subject) = (?, ?, ?)",
                          NUMBER(step), NUMBER(slot), NUMBER(use));
        }
    }
}

gboolean points_list_slots(History *history, gint64 from, gint64 until)
{
    int added = 0;
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++) {
        gint64 step = history->resolutions[i].step;
        for (gint64 slot = first_slot(&history->resolutions[i], from, until); slot < until;
             slot += step)
            added += store_run(history->store, "INSERT OR IGNORE INTO slots VALUES (?, ?)",
                               NUMBER(step), NUMBER(slot));
    }
    return added > 0;
}
