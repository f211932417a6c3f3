#include "feature/alerts/filling_disks.h"

#include "feature/history/history.h"
#include "lib/base/duration.h"
#include "lib/base/size.h"

#define KIND "disk-filling"
#define DAY ((gint64)DURATION_DAY)
#define FULL_WITHIN_DAYS 7
#define RELIEVED_DAYS 14
/* Less history than this says nothing of a week. */
#define SPAN_LEAST (DAY / 2)
#define POINTS 28
#define PARTS 3

/* A Trend is how fast a disk's free space has shrunk, in bytes a day. */
typedef struct {
    gboolean is_known;
    double overall;
    double steady; /* the part of that which has gone on all the time */
    double free;
    double size;
} Trend;

/* One large copy, or a job that fills a disk and empties it, is no trend. So the time is cut into
 * three parts, and the steady rate is at most three times that of the slowest. */
static Trend find_trend(const json_t *series, gint64 step)
{
    const json_t *figures = json_object_get(series, "values");
    const json_t *free = json_object_get(figures, "free");
    size_t known[2 * POINTS];
    size_t count = 0;
    for (size_t i = 0; i < MIN(json_array_size(free), G_N_ELEMENTS(known)); i++)
        if (json_is_number(json_array_get(free, i)))
            known[count++] = i;
    /* The newest point may have only just begun. */
    if (count <= PARTS || known[count - 1] + 2 < json_array_size(free) ||
        (gint64)(known[count - 1] - known[0]) * step < SPAN_LEAST)
        return (Trend){0};
    double days[PARTS + 1];
    double bytes[PARTS + 1];
    for (guint i = 0; i <= PARTS; i++) {
        size_t point = known[i * (count - 1) / PARTS];
        days[i] = (double)point * (double)step / DAY;
        bytes[i] = json_number_value(json_array_get(free, point));
    }
    double slowest = G_MAXDOUBLE;
    for (guint i = 0; i < PARTS; i++)
        slowest = MIN(slowest, (bytes[i] - bytes[i + 1]) / (days[i + 1] - days[i]));
    double overall = (bytes[0] - bytes[PARTS]) / (days[PARTS] - days[0]);
    const json_t *size = json_array_get(json_object_get(figures, "size"), known[count - 1]);
    return (Trend){TRUE, overall, MIN(overall, PARTS * slowest), bytes[PARTS],
                   json_number_value(size)};
}

static const json_t *find_series(const json_t *answer, const json_t *like)
{
    const json_t *all = json_object_get(answer, "series");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *each = json_array_get(all, i);
        if (g_str_equal(object_text(each, "node"), object_text(like, "node")) &&
            g_str_equal(object_text(each, "name"), object_text(like, "name")))
            return each;
    }
    return NULL;
}

/* Several areas, and a disk of the head, are often one file system. SEEN has their Trends. */
static gboolean is_seen(GArray *seen, Trend trend)
{
    for (guint i = 0; i < seen->len; i++) {
        const Trend *other = &g_array_index(seen, Trend, i);
        if (ABS(other->size - trend.size) <= trend.size / 1000 &&
            ABS(other->free - trend.free) <= trend.size / 1000)
            return TRUE;
    }
    g_array_append_val(seen, trend);
    return FALSE;
}

static void raise_for(json_t *conditions, ConditionKey key, const char *subject, double free,
                      double rate)
{
    guint days = (guint)(free / rate + 0.5);
    g_autofree char *when = days ? g_strdup_printf("in about %u day%s", days, words_plural(days))
                                 : g_strdup("within a day");
    g_autofree char *left = size_round((guint64)MAX(free, 0));
    g_autofree char *growth = size_round((guint64)rate);
    g_autofree char *text = g_strdup_printf(
        "%s will be full %s: %s are free, and it grows by %s a day", subject, when, left, growth);
    g_autofree char *over = g_strconcat(subject, " is no longer about to be full", NULL);
    conditions_raise(conditions, key, text,
                     "free some space or add more; 'tarn quota --all' shows who stores what", over);
}

/* Notes KEY in SAMPLED, by its machine and name, if SERIES has any sample. */
static void note_sampled(json_t *sampled, const json_t *series, ConditionKey key)
{
    const json_t *free = json_object_get(json_object_get(series, "values"), "free");
    for (size_t i = 0; i < json_array_size(free); i++)
        if (json_is_number(json_array_get(free, i)))
            json_object_set(object_child(sampled, key.machine), key.name, json_true());
}

/* A disk that has had no sample for a day, on a machine that has had some, is no longer used. */
static void clear_gone(json_t *conditions, json_t *sampled)
{
    const char *machine = NULL;
    json_t *names = NULL;
    json_object_foreach (sampled, machine, names) {
        g_autoptr(GPtrArray) raised = conditions_list(conditions, KIND, machine);
        for (const char *const *name = words_of(raised); *name; name++)
            if (!json_object_get(names, *name))
                conditions_clear(conditions, (ConditionKey){KIND, machine, *name});
    }
}

/* Returns FALSE if the history does not answer. */
static gboolean judge_kind(const Instance *instance, json_t *conditions, const char *kind,
                           gint64 now, GArray *seen, json_t *sampled)
{
    HistoryQuery query = {.kind = kind, .from = now - DAY, .until = now, .points = POINTS};
    g_autoptr(json_t) day = history_series(instance, &query, NULL);
    query.from = now - FULL_WITHIN_DAYS * DAY;
    g_autoptr(json_t) week = day ? history_series(instance, &query, NULL) : NULL;
    const json_t *all = json_object_get(day, "series");
    const char *head = instance->machine->name;
    gboolean is_area = g_str_equal(kind, "area");
    for (size_t i = 0; week && i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i);
        Trend recent = find_trend(series, object_number(day, "step"));
        Trend longer = find_trend(find_series(week, series), object_number(week, "step"));
        const ConditionKey key = {KIND, is_area ? head : object_text(series, "node"),
                                  object_text(series, "name")};
        note_sampled(sampled, series, key);
        if (!recent.is_known)
            continue;
        g_autofree char *subject = is_area ? g_strconcat("the storage area ", key.name, NULL)
                                           : g_strconcat(key.name, " on ", key.machine, NULL);
        gboolean is_repeated = g_str_equal(key.machine, head) && is_seen(seen, recent);
        double rate = MAX(recent.steady, longer.steady);
        if (rate > 0 && recent.free < rate * FULL_WITHIN_DAYS) {
            if (!is_repeated)
                raise_for(conditions, key, subject, recent.free, rate);
        } else if (recent.free >
                   MAX(MAX(recent.overall, longer.overall) * RELIEVED_DAYS, recent.size / 100)) {
            conditions_clear(conditions, key);
        }
    }
    return week != NULL;
}

void filling_disks_judge(const Instance *instance, json_t *conditions, gint64 now)
{
    g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(Trend));
    g_autoptr(json_t) sampled = json_object();
    if (!judge_kind(instance, conditions, "area", now, seen, sampled))
        return;
    if (judge_kind(instance, conditions, "disk", now, seen, sampled))
        clear_gone(conditions, sampled);
}
