#include "lib/store/gpu_runs.h"

#include "lib/base/duration.h"
#include "lib/store/charges.h"

#define FIELD(key) NUMBER(object_number(run, key))

#define POINTS_DAYS 30

void gpu_runs_forget_points(Store *store, gint64 now)
{
    store_run(store, "DELETE FROM use_points WHERE at < ?",
              NUMBER(now - (gint64)(POINTS_DAYS * DURATION_DAY)));
}

json_t *gpu_runs_put(Store *store, const json_t *run, gint64 now)
{
    store_run(store, "DELETE FROM gpu_runs WHERE began < ?",
              NUMBER(now - (gint64)(GPU_RUNS_DAYS * DURATION_DAY)));
    gpu_runs_forget_points(store, now);
    /* Reports may overtake each other. */
    store_run(
        store,
        "INSERT INTO gpu_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?) "
        "ON CONFLICT DO UPDATE SET (seen, unused, measured, busy, peak, size, idle, has_ended, "
        "held, allowed, energy) = "
        "(?4, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17) WHERE ?9 >= measured AND NOT "
        "has_ended",
        FIELD("job"), TEXT(object_text(run, "node")), FIELD("began"), FIELD("seen"),
        TEXT(object_text(run, "user")), TEXT(object_text(run, "project")), FIELD("gpus"),
        FIELD("unused"), FIELD("measured"), FIELD("busy"), FIELD("peak"), FIELD("size"),
        FIELD("idle"), FIELD("has_ended"), FIELD("held"), FIELD("allowed"), FIELD("energy"));
    charges_note_measurement(store, object_number(run, "job"), object_number(run, "began"));
    if (object_number(run, "measured"))
        store_run(store, "INSERT OR IGNORE INTO use_points VALUES (?, ?, ?, ?, ?, ?, ?)",
                  FIELD("job"), FIELD("seen"), TEXT(object_text(run, "node")),
                  TEXT(object_text(run, "user")), FIELD("busy"), FIELD("measured"), FIELD("peak"));
    const json_t *all =
        store_row(store,
                  "SELECT min(idle) AS idle, max(warned) AS warned, count(DISTINCT node) AS nodes, "
                  "max(ended_idle) AS ended "
                  "FROM gpu_runs WHERE job = ? AND seen >= ?",
                  FIELD("job"), FIELD("began"));
    gint64 idle =
        object_number(all, "nodes") < object_number(run, "nodes") ? 0 : object_number(all, "idle");
    gint64 warn_after = object_number(run, "has_ended") ? 0 : object_number(run, "warn_after");
    gint64 end_after = object_number(run, "end_after");
    gint64 since_warning = now - object_number(all, "warned");
    const char *verdict = "";
    if (warn_after && idle >= warn_after && since_warning > object_number(run, "idle")) {
        verdict = "warn";
        store_run(store, "UPDATE gpu_runs SET warned = ? WHERE job = ? AND seen >= ?", NUMBER(now),
                  FIELD("job"), FIELD("began"));
    } else if (warn_after && end_after && idle >= end_after &&
               since_warning >= end_after - warn_after) {
        verdict = "end";
        store_run(store, "UPDATE gpu_runs SET ended_idle = ? WHERE job = ? AND seen >= ?",
                  NUMBER(idle), FIELD("job"), FIELD("began"));
    }
    return json_pack("{sI ss sb}", "idle", (json_int_t)idle, "verdict", verdict, "repeated",
                     object_number(all, "ended") != 0);
}

json_t *gpu_runs_of(Store *store, const json_t *jobs, const char *person)
{
    g_autofree char *list = json_dumps(jobs, JSON_COMPACT);
    return store_rows(store,
                      "SELECT * FROM gpu_runs WHERE job IN (SELECT value FROM json_each(?1)) AND "
                      "coalesce(person = ?2, 1)",
                      TEXT(list), TEXT(person));
}
