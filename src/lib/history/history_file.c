#include "lib/history/history_file.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/words.h"

/* A migration never changes once it is released. */
#define MIGRATIONS WORDS("history/001.sql", "history/002.sql")
/* A power cut may lose the last deliveries, which the machines then repeat. */
#define SETTINGS                                                                                   \
    "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"         \
    "PRAGMA journal_size_limit = 8000000"

#define EVENTS_KEPT 200000
#define OUTAGES_KEPT 200000
#define JOB_GPUS_KEPT 3000000

static void read_resolutions(History *history)
{
    const json_t *rows = store_rows(history->store, "SELECT * FROM resolutions ORDER BY step");
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++) {
        const json_t *row = json_array_get(rows, i);
        history->resolutions[i] = (HistoryResolution){
            object_number(row, "step"), object_number(row, "kept"), object_number(row, "since")};
    }
}

History *history_file_open(const char *path, gboolean writes, GError **error)
{
    Store *store = store_open_other(path, MIGRATIONS, SETTINGS, error);
    if (!store)
        return NULL;
    g_autoptr(History) history = g_new0(History, 1);
    history->store = store;
    store_begin(store, writes);
    history->now = clock_now();
    read_resolutions(history);
    if (history->resolutions[HISTORY_RESOLUTIONS - 1].step > 0)
        return g_steal_pointer(&history);
    if (store_commit(store, error))
        error_set(error, "%s is damaged: it has no resolutions", path);
    return NULL;
}

void history_file_close(History *history)
{
    store_free(history->store);
    g_free(history);
}

static void expire_slots(Store *store, const HistoryResolution *resolution)
{
    const json_t *first_gone =
        store_row(store, "SELECT at FROM slots WHERE step = ? ORDER BY at DESC LIMIT 1 OFFSET ?",
                  NUMBER(resolution->step), NUMBER(resolution->kept));
    if (!first_gone)
        return;
    gint64 since = object_number(first_gone, "at") + resolution->step;
    for (const char *const *sql = WORDS("DELETE FROM points WHERE step = ?1 AND at < ?2",
                                        "DELETE FROM job_points WHERE step = ?1 AND at < ?2",
                                        "DELETE FROM slots WHERE step = ?1 AND at < ?2",
                                        "UPDATE resolutions SET since = ?2 WHERE step = ?1");
         *sql; sql++)
        store_run(store, *sql, NUMBER(resolution->step), NUMBER(since));
}

void history_file_expire(History *history)
{
    Store *store = history->store;
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++)
        expire_slots(store, &history->resolutions[i]);
    read_resolutions(history);
    store_run(store, "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?",
              NUMBER(EVENTS_KEPT));
    store_run(store,
              "DELETE FROM outages WHERE id <= (SELECT max(id) FROM outages) - ? AND NOT ongoing",
              NUMBER(OUTAGES_KEPT));
    store_run(store, "DELETE FROM job_gpus WHERE id <= (SELECT max(id) FROM job_gpus) - ?",
              NUMBER(JOB_GPUS_KEPT));
    store_run(store,
              "DELETE FROM job_points WHERE step = ?1 AND at < (SELECT began - ?1 FROM job_gpus "
              "ORDER BY id LIMIT 1) AND subject < (SELECT min(id) FROM job_gpus)",
              NUMBER(history->resolutions[HISTORY_RESOLUTIONS - 1].step));
}

static void copy_points(Store *store, gint64 step, gint64 rows)
{
    store_run(store,
              "UPDATE main.resolutions SET since = coalesce((SELECT at + ?1 FROM source.points "
              "WHERE step = ?1 ORDER BY at DESC LIMIT 1 OFFSET ?2), since) WHERE step = ?1",
              NUMBER(step), NUMBER(rows));
    for (const char *const *table = WORDS("points", "slots"); *table; table++) {
        g_autofree char *sql = g_strdup_printf(
            "INSERT INTO main.%s SELECT * FROM source.%s WHERE step = ?1 AND at >= (SELECT since "
            "FROM main.resolutions WHERE step = ?1)",
            *table, *table);
        store_run(store, sql, NUMBER(step));
    }
}

gboolean history_file_copy(const char *path, const char *copy, gint64 rows, GError **error)
{
    /* This brings the file to the copy's schema. */
    g_autoptr(History) source = history_file_open(path, FALSE, error);
    if (!source)
        return FALSE;
    g_autoptr(Store) store = store_open_other(copy, MIGRATIONS, SETTINGS, error);
    if (!store)
        return FALSE;
    store_run(store, "ATTACH ? AS source", TEXT(path));
    /* A reader's transaction locks only what it writes to, so deliveries go on meanwhile. */
    store_begin(store, FALSE);
    for (const char *const *table =
             WORDS("resolutions", "subjects", "latest", "spools", "events", "outages");
         *table; table++) {
        g_autofree char *sql =
            g_strdup_printf("REPLACE INTO main.%s SELECT * FROM source.%s", *table, *table);
        store_run(store, sql);
    }
    for (guint i = 0; i < HISTORY_RESOLUTIONS; i++)
        copy_points(store, source->resolutions[i].step,
                    i + 1 < HISTORY_RESOLUTIONS ? rows : G_MAXINT32);
    store_run(store,
              "INSERT INTO main.job_gpus SELECT * FROM source.job_gpus WHERE id > (SELECT max(id) "
              "FROM source.job_gpus) - ?",
              NUMBER(rows));
    store_run(store, "INSERT INTO main.job_points SELECT j.* FROM main.resolutions r CROSS JOIN "
                     "source.job_points j WHERE j.step = r.step AND j.at >= r.since AND j.subject "
                     ">= (SELECT min(id) FROM main.job_gpus)");
    return store_commit(store, error);
}
