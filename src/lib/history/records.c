#include "lib/history/records.h"

#include "lib/base/text.h"
#include "lib/state/member.h"

#define ROWS_MAX "1000"
/* The first parameter is the viewer, and the second the time before which a sample is stale. */
#define SELECT_JOB_GPUS                                                                            \
    "SELECT job, person AS user, node, gpu, began AS 'from', ended AS until, running AND ended "   \
    ">= ?2 AS is_running, shared AS is_shared FROM job_gpus WHERE coalesce(person = ?1, 1) AND "
#define JOB_GPUS_VALUES(history)                                                                   \
    TEXT((history)->viewer), NUMBER((history)->now - (history)->stale_after)

int records_gpu_of(const json_t *object)
{
    const json_t *gpu = json_object_get(object, "gpu");
    return json_is_integer(gpu) ? (int)CLAMP(json_integer_value(gpu), -1, G_MAXINT) : -1;
}

void records_add_event(History *history, gint64 at, const char *node, const json_t *about,
                       const char *kind, const char *text)
{
    g_autofree char *plain_kind = text_excerpt(kind, RECORDS_TEXT_MAX);
    g_autofree char *plain_text = text_excerpt(text, RECORDS_TEXT_MAX);
    store_run(history->store, "INSERT INTO events VALUES (NULL, ?, ?, nullif(?, -1), ?, ?)",
              NUMBER(at), TEXT(node), NUMBER(records_gpu_of(about)), TEXT(plain_kind),
              TEXT(plain_text));
}

static gboolean has_left(const History *history, const char *node)
{
    return history->members && history->members->len && !member_list_find(history->members, node);
}

json_t *records_latest(History *history)
{
    json_t *latest =
        json_pack("{sI s{} s{} s{}}", "now", (json_int_t)history->now, "cluster", "areas", "nodes");
    const json_t *rows = store_rows(
        history->store, "SELECT kind, name, at, sample AS json_sample FROM latest ORDER BY name");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *kind = object_text(row, "kind");
        const char *name = object_text(row, "name");
        json_t *sample = json_object_get(row, "sample");
        gboolean is_stale = ABS(history->now - object_number(row, "at")) > history->stale_after;
        json_object_set(sample, "at", json_object_get(row, "at"));
        if (g_str_equal(kind, "node") && !(is_stale && has_left(history, name))) {
            json_object_set_new(sample, "stale", json_boolean(is_stale));
            json_object_set_new(sample, "stand_in", json_boolean(object_flag(sample, "stand_in")));
            json_object_set(json_object_get(latest, "nodes"), name, sample);
        } else if (g_str_equal(kind, "area") && !is_stale) {
            json_object_set(json_object_get(latest, "areas"), name, sample);
        } else if (g_str_equal(kind, "cluster") && !is_stale) {
            json_object_set(latest, "cluster", sample);
        }
    }
    return latest;
}

json_t *records_events(History *history, const char *node, gint64 from, gint64 until)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT at, node, gpu, kind, text FROM events WHERE %s AND at BETWEEN ?2 AND ?3 ORDER BY "
        "at DESC, id DESC LIMIT " ROWS_MAX,
        *node ? "node = ?1" : "1");
    return json_incref(store_rows(history->store, sql, TEXT(node), NUMBER(from), NUMBER(until)));
}

json_t *records_jobs(History *history, const char *node, gint64 from, gint64 until)
{
    g_autofree char *sql = g_strdup_printf(
        SELECT_JOB_GPUS "%s AND ended >= ?4 AND began <= ?5 ORDER BY ended DESC, job DESC, gpu "
                        "LIMIT " ROWS_MAX,
        *node ? "node = ?3" : "1");
    return json_incref(store_rows(history->store, sql, JOB_GPUS_VALUES(history), TEXT(node),
                                  NUMBER(from), NUMBER(until)));
}

json_t *records_gpus_of_job(History *history, gint64 job)
{
    return json_incref(store_rows(history->store,
                                  SELECT_JOB_GPUS "job = ?3 ORDER BY node, gpu, began",
                                  JOB_GPUS_VALUES(history), NUMBER(job)));
}
