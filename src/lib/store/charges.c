#include "lib/store/charges.h"

#include "lib/base/clock.h"
#include "lib/store/capacity.h"
#include "lib/store/usage_holders.h"
#include "lib/users/budget_rule.h"

#include <string.h>

#define FIELD(key) NUMBER(object_number(run, key))

/* A node's clock may be behind the head's by this many seconds. */
#define SKEW "5"

/* This is part of a query on "charges AS c". It is the number of seconds for which the run is
 * charged between the moments ?1 and ?2. */
#define SECONDS                                                                                    \
    "(min(c.ended, ?2) - max(c.started, ?1) - iif(c.suspended = 0, 0, (SELECT "                    \
    "total(max(min(s.ended, ?2) - max(s.began, ?1), 0)) FROM suspensions AS s "                    \
    "WHERE s.job = c.job AND s.submitted = c.submitted)))"

/* A query on these gives the weighted minutes since ?1, of the project ?3 or the user ?4. */
#define MINUTES "total(gpus * rate * weight * " SECONDS ") / 60"
#define RUNS_OF_PROJECT                                                                            \
    " FROM charges AS c INDEXED BY charges_of_gpus WHERE gpus > 0 AND ended > ?1 AND " IN_PROJECT
#define RUNS_OF_USER                                                                               \
    " FROM charges AS c INDEXED BY charges_of_people WHERE gpus > 0 AND ended > ?1 AND person IN " \
    "(?4, lower(?4)) AND (?3 = '' OR " IN_PROJECT ")"
#define IN_PROJECT "account IN (SELECT ?3 UNION SELECT name FROM former_names WHERE project = ?3)"

static void insert_sharing(Store *store, const json_t *sharing, gint64 since)
{
    g_autofree char *text = json_dumps(sharing, JSON_COMPACT);
    store_run(store, "INSERT INTO gpu_sharing SELECT ?, key, value FROM json_each(?)",
              NUMBER(since), TEXT(text));
}

static void set_first_sharing(Store *store, const json_t *sharing)
{
    if (json_object_size(sharing) && !store_row(store, "SELECT 1 FROM gpu_sharing LIMIT 1"))
        insert_sharing(store, sharing, 0);
}

static void set_sharing(Store *store, const json_t *sharing, gint64 now)
{
    const json_t *last = store_row(
        store, "SELECT json_group_object(partition, jobs_per_gpu) AS json_sharing FROM gpu_sharing "
               "WHERE since = (SELECT max(since) FROM gpu_sharing)");
    /* While the site shares no GPU, no run starts that needs a rate. */
    if (!json_object_size(sharing) || json_equal(sharing, json_object_get(last, "sharing")))
        return;
    store_run(store, "DELETE FROM gpu_sharing WHERE since >= ?", NUMBER(now));
    insert_sharing(store, sharing, now);
}

/* A shard in a partition that is not shared itself, such as the preemptible one, counts as the
 * largest shard of the site. The result is 0 if no sharing is on record. */
static gint64 jobs_per_gpu_of(Store *store, const json_t *run)
{
    const json_t *row = store_row(
        store,
        "SELECT jobs_per_gpu FROM gpu_sharing WHERE since = coalesce((SELECT max(since) FROM "
        "gpu_sharing WHERE since <= ?1), (SELECT min(since) FROM gpu_sharing)) "
        "ORDER BY partition = ?2 DESC, jobs_per_gpu LIMIT 1",
        FIELD("start"), TEXT(object_text(run, "partition")));
    return object_number(row, "jobs_per_gpu");
}

static const json_t *rates_at(Store *store, gint64 moment)
{
    const json_t *row = store_row(
        store,
        "SELECT rates AS json_rates FROM gpu_rates WHERE since <= ? ORDER BY since DESC LIMIT 1",
        NUMBER(moment));
    return json_object_get(row, "rates");
}

static void set_first_rates(Store *store, const json_t *rates)
{
    if (!rates)
        return;
    g_autofree char *text = json_dumps(rates, JSON_COMPACT);
    store_run(store, "INSERT OR IGNORE INTO gpu_rates VALUES (0, ?)", TEXT(text));
}

static void set_rates(Store *store, const json_t *rates, gint64 now)
{
    if (!rates || json_equal(rates, rates_at(store, G_MAXINT64)))
        return;
    g_autofree char *text = json_dumps(rates, JSON_COMPACT);
    store_run(store, "DELETE FROM gpu_rates WHERE since >= ?", NUMBER(now));
    store_run(store, "INSERT INTO gpu_rates VALUES (?, ?)", NUMBER(now), TEXT(text));
}

/* Returns as JSON the weight and price that the type of GPUS had when RUN started, or NULL. */
static char *rates_of(Store *store, const json_t *run, const json_t *gpus)
{
    g_autofree char *type = g_strdup(object_text(gpus, "type"));
    char *profile = strrchr(type, '_');
    if (profile && json_object_get(gpus, "fraction"))
        *profile = '\0';
    if (!*type)
        return NULL;
    const json_t *rates = json_object_get(rates_at(store, object_number(run, "start")), type);
    return rates ? json_dumps(rates, JSON_COMPACT) : NULL;
}

/* Returns -1 if Slurm does not say from when RUN could start. */
static gint64 wait_of(const json_t *run)
{
    gint64 eligible = object_number(run, "eligible");
    return eligible ? MAX(object_number(run, "start") - eligible, 0) : -1;
}

static void insert_part(Store *store, const json_t *run, size_t part)
{
    const json_t *gpus = json_array_get(json_object_get(run, "gpus"), part);
    gboolean is_shared = object_flag(gpus, "shared");
    gint64 jobs_per_gpu = is_shared ? jobs_per_gpu_of(store, run) : 1;
    g_autofree char *text = gpus ? json_dumps(gpus, JSON_COMPACT) : NULL;
    g_autofree char *rates = rates_of(store, run, gpus);
    store_run(store,
              "INSERT INTO charges (job, submitted, part, account, person, partition, cores, gpus, "
              "gpu_type, is_shared, rate, started, ended, suspended, state, weight, price, "
              "currency, waited) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
              "coalesce(json_extract(?, '$.fraction'), 1.0 / ?, 0), ?, ?, ?, ?, "
              "coalesce(json_extract(?17, '$.weight'), 1), json_extract(?17, '$.price'), "
              "json_extract(?17, '$.currency'), nullif(?18, -1))",
              FIELD("job"), FIELD("submit"), NUMBER((gint64)part),
              TEXT(object_text(run, "account")), TEXT(object_text(run, "user")),
              TEXT(object_text(run, "partition")), NUMBER(part ? 0 : object_number(run, "cores")),
              NUMBER(object_number(gpus, "count")), TEXT(object_text(gpus, "type")),
              NUMBER(is_shared), TEXT(text), NUMBER(jobs_per_gpu), FIELD("start"), FIELD("end"),
              FIELD("suspended"), TEXT(object_text(run, "state")), TEXT(rates),
              NUMBER(wait_of(run)));
}

/* A suspension that goes on from the one before extends that. */
static void add_suspension(Store *store, const json_t *run, gint64 began, gint64 seconds)
{
    if (seconds <= 0)
        return;
    if (store_run(store,
                  "UPDATE suspensions SET ended = ended + ? WHERE job = ? AND submitted = ? AND "
                  "ended = ?",
                  NUMBER(seconds), FIELD("job"), FIELD("submit"), NUMBER(began)))
        return;
    store_run(store, "INSERT OR REPLACE INTO suspensions VALUES (?, ?, ?, ?)", FIELD("job"),
              FIELD("submit"), NUMBER(began), NUMBER(began + seconds));
}

/* Slurm gives only the total of a run's suspended time. What was added to that since KNOWN was
 * recorded is placed after KNOWN's end, so that the figures of earlier periods stay as they are. */
static void record_suspensions(Store *store, const json_t *run, const json_t *known)
{
    gint64 end = object_number(run, "end");
    gint64 seen = object_number(known, "ended");
    gint64 more = object_number(run, "suspended") - object_number(known, "suspended");
    if (known && (more < 0 || more > end - seen)) {
        /* Slurm's record was behind when it was last read. */
        store_run(store, "DELETE FROM suspensions WHERE job = ? AND submitted = ?", FIELD("job"),
                  FIELD("submit"));
        more = object_number(run, "suspended");
        add_suspension(store, run, end - more, more);
        return;
    }
    gboolean was_suspended = g_str_equal(object_text(known, "state"), "suspended");
    add_suspension(store, run, was_suspended ? seen : end - more, more);
}

/* Copies the meter's sums to the parts of one run. A row of gpu_runs belongs to the last run that
 * had started when it began. Slices get no share, since the driver does not measure them. */
static void copy_measurements(Store *store, gint64 job, gint64 submitted)
{
    const json_t *sums = store_row(
        store,
        "SELECT sum(r.measured) AS measured, sum(r.busy) AS busy, sum(r.energy) AS energy "
        "FROM charges AS c JOIN gpu_runs AS r USING (job) WHERE job = ?1 AND submitted = ?2 AND "
        "part = 0 AND began BETWEEN started - " SKEW " AND ended + " SKEW " AND NOT EXISTS "
        "(SELECT 1 FROM charges WHERE job = ?1 AND submitted > ?2 AND "
        "max(started - " SKEW ", c.ended) <= r.began)",
        NUMBER(job), NUMBER(submitted));
    if (!object_number(sums, "measured"))
        return;
    store_run(
        store,
        "UPDATE charges SET (measured, busy, energy) = (SELECT ?3 * share, ?4 * share, "
        "?5 * share FROM (SELECT 1.0 * charges.gpus / sum(whole.gpus) AS share FROM charges AS "
        "whole WHERE job = ?1 AND submitted = ?2 AND (rate = 1 OR is_shared))) "
        "WHERE job = ?1 AND submitted = ?2 AND gpus > 0 AND (rate = 1 OR is_shared)",
        NUMBER(job), NUMBER(submitted), NUMBER(object_number(sums, "measured")),
        NUMBER(object_number(sums, "busy")), NUMBER(object_number(sums, "energy")));
}

void charges_note_measurement(Store *store, gint64 job, gint64 began)
{
    const json_t *runs =
        store_rows(store,
                   "SELECT submitted FROM charges INDEXED BY charges_of_jobs WHERE job = ? AND "
                   "part = 0 AND started - " SKEW " <= ? ORDER BY submitted DESC LIMIT 2",
                   NUMBER(job), NUMBER(began));
    for (size_t i = 0; i < json_array_size(runs); i++)
        copy_measurements(store, job, object_number(json_array_get(runs, i), "submitted"));
}

static void record_run(Store *store, const json_t *run)
{
    const json_t *known = store_row(store,
                                    "SELECT ended, suspended, state, waited IS NULL AS "
                                    "is_wait_unknown FROM charges WHERE job = ? "
                                    "AND submitted = ? LIMIT 1",
                                    FIELD("job"), FIELD("submit"));
    gboolean has_ended = g_str_equal(object_text(known, "state"), "ended");
    if (has_ended && !object_flag(known, "wait_unknown"))
        return;
    size_t parts = json_array_size(json_object_get(run, "gpus"));
    if (!has_ended)
        record_suspensions(store, run, known);
    if (known && !has_ended)
        store_run(store,
                  "UPDATE charges SET (started, ended, suspended, state) = (?, ?, ?, ?) WHERE job "
                  "= ? AND submitted = ?",
                  FIELD("start"), FIELD("end"), FIELD("suspended"), TEXT(object_text(run, "state")),
                  FIELD("job"), FIELD("submit"));
    if (object_flag(known, "wait_unknown"))
        store_run(store,
                  "UPDATE charges SET waited = nullif(?, -1) WHERE job = ? AND submitted = ?",
                  NUMBER(wait_of(run)), FIELD("job"), FIELD("submit"));
    for (size_t part = 0; !known && part < MAX(parts, 1); part++)
        insert_part(store, run, part);
    if (parts)
        copy_measurements(store, object_number(run, "job"), object_number(run, "submit"));
}

json_t *charges_answer_record(Store *store, const json_t *args, G_GNUC_UNUSED const char *viewer)
{
    set_first_sharing(store, json_object_get(args, "first_sharing"));
    set_sharing(store, json_object_get(args, "sharing"), clock_now());
    set_first_rates(store, json_object_get(args, "first_rates"));
    set_rates(store, json_object_get(args, "rates"), clock_now());
    capacity_record(store, json_object_get(args, "former_hardware"), clock_now() - 1);
    capacity_record(store, json_object_get(args, "hardware"), clock_now());
    const json_t *runs = json_object_get(args, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        record_run(store, json_array_get(runs, i));
    if (object_number(args, "until"))
        store_run(store, "UPDATE counters SET value = ? WHERE name = 'charged_until'",
                  NUMBER(object_number(args, "until")));
    return json_object();
}

gint64 charges_recorded_until(Store *store)
{
    return object_number(
        store_row(store, "SELECT value FROM counters WHERE name = 'charged_until'"), "value");
}

json_t *charges_answer_status(Store *store, const json_t *args, G_GNUC_UNUSED const char *viewer)
{
    const json_t *count =
        store_row(store, "SELECT count(*) AS rows FROM (SELECT 1 FROM charges LIMIT ?)",
                  NUMBER(object_number(args, "most")));
    return json_pack("{sI sI}", "until", (json_int_t)charges_recorded_until(store), "rows",
                     (json_int_t)object_number(count, "rows"));
}

static json_t *sum_by_month(Store *store, gint64 from, gint64 until, const char *viewer)
{
    gint64 first = 0;
    gint64 last = 0;
    if (until <= from || !usage_scan_extent(store, &first, &last))
        return json_array();
    const json_t *visible = NULL;
    if (viewer) {
        const json_t *row = store_row(
            store, "SELECT json_group_array(project) AS json_projects FROM places WHERE person = ?",
            TEXT(viewer));
        if (!row)
            return json_array();
        visible = json_object_get(row, "projects");
    }
    g_auto(Periods) months = periods_cut(MAX(from, first), MIN(until, last), PERIOD_MONTH);
    g_autoptr(GPtrArray) holders = usage_scan(store, &months, visible, NULL, NULL);
    return usage_holders_rows(holders, &months);
}

/* One of PROJECT and USER may be "", which stands for all. */
static double minutes_since(Store *store, gint64 start, const char *project, const char *user)
{
    const json_t *sum = NULL;
    if (*user)
        sum = store_row(store, "SELECT " MINUTES " AS minutes" RUNS_OF_USER, NUMBER(start),
                        NUMBER(G_MAXINT64), TEXT(project), TEXT(user));
    else
        sum = store_row(store, "SELECT " MINUTES " AS minutes" RUNS_OF_PROJECT, NUMBER(start),
                        NUMBER(G_MAXINT64), TEXT(project));
    return json_number_value(json_object_get(sum, "minutes"));
}

static json_t *sum_projects(Store *store, json_t *starts, const char *viewer)
{
    json_t *minutes = json_object();
    const char *project = NULL;
    json_t *start = NULL;
    json_object_foreach (starts, project, start) {
        gboolean is_visible =
            !viewer || store_row(store, "SELECT 1 FROM places WHERE person = ? AND project = ?",
                                 TEXT(viewer), TEXT(project));
        double sum = is_visible ? minutes_since(store, json_integer_value(start), project, "") : 0;
        json_object_set_new(minutes, project, json_real(sum));
    }
    return minutes;
}

static json_t *sum_span(Store *store, const json_t *span)
{
    gint64 start = object_number(span, "start");
    const char *project = object_text(span, "project");
    if (!object_flag(span, "each_member"))
        return json_real(minutes_since(store, start, project, object_text(span, "user")));
    const json_t *rows = store_rows(
        store, "SELECT lower(person) AS user, " MINUTES " AS minutes" RUNS_OF_PROJECT " GROUP BY 1",
        NUMBER(start), NUMBER(G_MAXINT64), TEXT(project));
    json_t *by_user = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set(by_user, object_text(json_array_get(rows, i), "user"),
                        json_object_get(json_array_get(rows, i), "minutes"));
    return by_user;
}

json_t *charges_answer_totals(Store *store, const json_t *args, const char *viewer)
{
    json_t *rows =
        sum_by_month(store, object_number(args, "from"), object_number(args, "until"), viewer);
    json_t *minutes = sum_projects(store, json_object_get(args, "starts"), viewer);
    json_t *sums = json_array();
    const json_t *spans = viewer ? NULL : json_object_get(args, "spans");
    for (size_t i = 0; i < json_array_size(spans); i++)
        json_array_append_new(sums, sum_span(store, json_array_get(spans, i)));
    return json_pack("{so so so sI}", "rows", rows, "minutes", minutes, "sums", sums, "recorded",
                     (json_int_t)charges_recorded_until(store));
}

double charges_minutes_used(Store *store, const LimitRule *rule, const char *user, gint64 now)
{
    return minutes_since(store, budget_of_limit(rule, now).start, rule->project,
                         rule->is_each_member ? user : rule->user);
}

double charges_budget_used(Store *store, const char *project, const json_t *budget, gint64 now)
{
    return minutes_since(store, budget_at(budget, now).start, project, "");
}
