#include "lib/history/outages.h"

#include "lib/base/text.h"
#include "lib/history/records.h"
#include "lib/state/member.h"

static void insert(History *history, const json_t *outage, gint64 from, gint64 until,
                   gboolean is_ongoing)
{
    const json_t *gpus = json_object_get(outage, "gpus");
    g_autofree char *types = json_is_object(gpus) ? json_dumps(gpus, JSON_COMPACT) : NULL;
    g_autofree char *reason = text_excerpt(object_text(outage, "reason"), RECORDS_TEXT_MAX);
    store_run(
        history->store, "INSERT INTO outages VALUES (NULL, ?, nullif(?, -1), ?, ?, ?, ?, ?, ?, ?)",
        TEXT(object_text(outage, "node")), NUMBER(records_gpu_of(outage)), NUMBER(from),
        NUMBER(until), NUMBER(is_ongoing), NUMBER(!is_ongoing || object_flag(outage, "counted")),
        TEXT(object_text(outage, "kind")), TEXT(reason), TEXT(types ? types : "{}"));
}

void outages_add_ended(History *history, const json_t *outage, gint64 from, gint64 until)
{
    if (from && from < until)
        insert(history, outage, from, until, FALSE);
}

static char *key_of(const json_t *outage)
{
    return g_strdup_printf("%s %d", object_text(outage, "node"), records_gpu_of(outage));
}

static gboolean has_same_cause(const json_t *row, const json_t *outage)
{
    g_autofree char *reason = text_excerpt(object_text(outage, "reason"), RECORDS_TEXT_MAX);
    return row && g_str_equal(object_text(row, "kind"), object_text(outage, "kind")) &&
           g_str_equal(object_text(row, "reason"), reason);
}

static void close_row(History *history, const json_t *row)
{
    store_run(history->store, "UPDATE outages SET ongoing = 0 WHERE id = ?",
              NUMBER(object_number(row, "id")));
}

/* ROW is the ongoing one of the same node or GPU, or NULL. */
static void follow(History *history, const json_t *row, const json_t *outage, gint64 from,
                   gint64 until)
{
    gboolean is_same = has_same_cause(row, outage);
    if (is_same && object_flag(row, "counted") == object_flag(outage, "counted")) {
        store_run(history->store, "UPDATE outages SET ended = max(began, ?) WHERE id = ?",
                  NUMBER(until), NUMBER(object_number(row, "id")));
        return;
    }
    if (row)
        close_row(history, row);
    insert(history, outage, from, until, TRUE);
    if (!is_same)
        records_add_event(history, until, object_text(outage, "node"), outage,
                          object_text(outage, "kind"), object_text(outage, "reason"));
}

static void end(History *history, const json_t *row, gint64 at)
{
    const char *node = object_text(row, "node");
    gboolean is_removed =
        history->members && history->members->len && !member_list_find(history->members, node);
    close_row(history, row);
    if (!is_removed)
        records_add_event(history, at, node, row, records_gpu_of(row) < 0 ? "resume" : "enabled",
                          "it is back in service");
}

void outages_follow(History *history, const json_t *out, gint64 from, gint64 until)
{
    g_autoptr(json_t) ongoing = json_object();
    const json_t *rows =
        store_rows(history->store, "SELECT id, node, gpu, kind, reason, counted AS is_counted "
                                   "FROM outages WHERE ongoing");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *key = key_of(json_array_get(rows, i));
        json_object_set(ongoing, key, json_array_get(rows, i));
    }
    for (size_t i = 0; i < json_array_size(out); i++) {
        g_autofree char *key = key_of(json_array_get(out, i));
        follow(history, json_object_get(ongoing, key), json_array_get(out, i), from, until);
        json_object_del(ongoing, key);
    }
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (ongoing, key, row)
        end(history, row, until);
}

json_t *outages_list(History *history, const char *node, gint64 from, gint64 until)
{
    return json_incref(store_rows(
        history->store,
        "SELECT node, gpu, max(began, ?2) AS 'from', min(ended, ?3) AS until, ongoing AS "
        "is_ongoing, reason, gpus AS json_gpus FROM outages WHERE counted AND (?1 = '' OR node = "
        "?1) AND ended > ?2 AND began < ?3 ORDER BY began, id",
        TEXT(node), NUMBER(from), NUMBER(until)));
}
