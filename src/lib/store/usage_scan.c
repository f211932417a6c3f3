#include "lib/store/usage_scan.h"

#include "lib/base/clock.h"
#include "lib/base/duration.h"

#include <sqlite3.h>
#include <string.h>

#define HOUR ((double)DURATION_HOUR)
/* No record is taken to reach further ahead than this, whatever a clock once said. */
#define FURTHEST (3650 * (gint64)DURATION_DAY)

#define COLUMNS                                                                                    \
    "ended, job, submitted, part, started, account, person, cores, gpus, gpu_type, rate, "         \
    "suspended, weight, price, currency, waited, measured, busy, energy"

enum {
    ENDED,
    JOB,
    SUBMITTED,
    PART,
    STARTED,
    ACCOUNT,
    PERSON,
    CORES,
    GPUS,
    GPU_TYPE,
    RATE,
    SUSPENDED,
    WEIGHT,
    PRICE,
    CURRENCY,
    WAITED,
    MEASURED,
    BUSY,
    ENERGY,
};

typedef struct {
    const char *name;
    gboolean is_wanted;
    GHashTable *holders; /* by user */
} ScannedProject;

typedef struct {
    Store *store;
    const Periods *months;
    const json_t *wanted;
    GHashTable *projects;   /* by their present names */
    GHashTable *by_account; /* the same, by any name */
    GPtrArray *holders;
    const char *currency; /* the last one that was read */
    UsagePartHandler *take;
    gpointer data;
} Scan;

static void note_currency(UsageSum *sum, const char *currency)
{
    if (!currency || currency == sum->first_currency)
        return;
    if (!sum->first_currency || strcmp(currency, sum->first_currency) < 0)
        sum->first_currency = currency;
    if (!sum->last_currency || strcmp(currency, sum->last_currency) > 0)
        sum->last_currency = currency;
}

static void add_times(UsageSum *sum, const UsageSum *more, double times)
{
    sum->has_runs |= more->has_runs;
    sum->gpu += more->gpu * times;
    sum->core += more->core * times;
    sum->weighted += more->weighted * times;
    sum->cost += more->cost * times;
    sum->measured += more->measured * times;
    sum->busy += more->busy * times;
    sum->powered += more->powered * times;
    sum->energy += more->energy * times;
    note_currency(sum, more->first_currency);
    note_currency(sum, more->last_currency);
}

void usage_sum_add(UsageSum *sum, const UsageSum *more)
{
    sum->jobs += more->jobs;
    add_times(sum, more, 1);
}

static gint64 suspended_between(const UsagePart *part, gint64 from, gint64 until)
{
    return object_number(
        store_row(part->store,
                  "SELECT sum(max(min(ended, ?2) - max(began, ?1), 0)) AS seconds FROM suspensions "
                  "WHERE job = ?3 AND submitted = ?4",
                  NUMBER(from), NUMBER(until), NUMBER(part->job), NUMBER(part->submitted)),
        "seconds");
}

void usage_sum_add_part(UsageSum *sum, const UsagePart *part, gint64 from, gint64 until)
{
    gint64 seconds = MIN(part->ended, until) - MAX(part->started, from);
    if (part->was_suspended)
        seconds -= suspended_between(part, from, until);
    sum->jobs += part->is_first_part && part->started >= from;
    add_times(sum, &part->each_second, (double)seconds);
}

void usage_sum_spread_part(UsageSum *sums, const UsagePart *part, const Periods *periods)
{
    guint i = periods_find(periods, part->started);
    do {
        usage_sum_add_part(&sums[i], part, periods->edges[i], periods->edges[i + 1]);
        i++;
    } while (i < periods->count && periods->edges[i] < part->ended);
}

json_t *usage_sum_to_json(const UsageSum *sum)
{
    gboolean is_mixed = sum->first_currency != sum->last_currency;
    g_autofree char *currency =
        is_mixed ? g_strconcat(sum->first_currency, " and ", sum->last_currency, NULL)
                 : g_strdup(sum->first_currency);
    json_t *cost = currency && !is_mixed ? json_real(sum->cost / HOUR) : json_null();
    json_t *busy = sum->measured > 0
                       ? json_integer((json_int_t)(100 * sum->busy / sum->measured + 0.5))
                       : json_null();
    return json_pack("{sI sf sf sf so ss? so}", "jobs", (json_int_t)sum->jobs, "gpu_hours",
                     sum->gpu / HOUR, "core_hours", sum->core / HOUR, "weighted_gpu_hours",
                     sum->weighted / HOUR, "cost", cost, "currency", currency, "gpu_busy_percent",
                     busy);
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static gboolean is_wanted(const Scan *scan, const char *project)
{
    for (size_t i = 0; i < json_array_size(scan->wanted); i++)
        if (g_strcmp0(json_string_value(json_array_get(scan->wanted, i)), project) == 0)
            return TRUE;
    return !scan->wanted;
}

static void scanned_project_free(gpointer data)
{
    ScannedProject *project = data;
    g_hash_table_unref(project->holders);
    g_free(project);
}

static ScannedProject *project_of(const Scan *scan, const char *account)
{
    ScannedProject *project = g_hash_table_lookup(scan->by_account, account);
    if (project)
        return project;
    const json_t *renamed =
        store_row(scan->store, "SELECT project FROM former_names WHERE name = ?", TEXT(account));
    const char *name = g_intern_string(renamed ? object_text(renamed, "project") : account);
    project = g_hash_table_lookup(scan->projects, name);
    if (!project) {
        project = g_new(ScannedProject, 1);
        *project = (ScannedProject){name, is_wanted(scan, name),
                                    g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(scan->projects, (gpointer)name, project);
    }
    g_hash_table_insert(scan->by_account, g_strdup(account), project);
    return project;
}

static UsageHolder *holder_of(const Scan *scan, const ScannedProject *project, const char *user)
{
    UsageHolder *holder = g_hash_table_lookup(project->holders, user);
    if (holder)
        return holder;
    holder = g_malloc0(sizeof *holder + scan->months->count * sizeof(UsageSum));
    holder->project = project->name;
    holder->user = g_strdup(user);
    g_hash_table_insert(project->holders, holder->user, holder);
    g_ptr_array_add(scan->holders, holder);
    return holder;
}

static void read_price(Scan *scan, sqlite3_stmt *row, UsageSum *each)
{
    const char *currency = text_at(row, CURRENCY);
    if (!*currency)
        return;
    if (g_strcmp0(currency, scan->currency) != 0)
        scan->currency = g_intern_string(currency);
    each->first_currency = each->last_currency = scan->currency;
    each->cost = each->gpu * sqlite3_column_double(row, PRICE);
}

/* The meter's figures are for the whole run, and count as spread evenly over its SECONDS. */
static void read_measurements(sqlite3_stmt *row, double gpus, double seconds, UsageSum *each)
{
    double measured = (double)sqlite3_column_int64(row, MEASURED);
    if (measured <= 0 || seconds <= 0)
        return;
    double busy = (double)sqlite3_column_int64(row, BUSY);
    double energy = (double)sqlite3_column_int64(row, ENERGY);
    each->measured = each->gpu * MIN(measured / 1000 / (gpus * seconds), 1);
    each->busy = each->measured * MIN(busy / measured, 1);
    each->powered = energy > 0 ? each->measured : 0;
    each->energy = energy / seconds;
}

static void take_row(sqlite3_stmt *row, gpointer data)
{
    Scan *scan = data;
    const ScannedProject *project = project_of(scan, text_at(row, ACCOUNT));
    if (!project->is_wanted)
        return;
    UsageHolder *holder = holder_of(scan, project, text_at(row, PERSON));
    gint64 suspended = sqlite3_column_int64(row, SUSPENDED);
    UsagePart part = {
        .store = scan->store,
        .job = sqlite3_column_int64(row, JOB),
        .submitted = sqlite3_column_int64(row, SUBMITTED),
        .started = sqlite3_column_int64(row, STARTED),
        .ended = sqlite3_column_int64(row, ENDED),
        .waited = sqlite3_column_type(row, WAITED) == SQLITE_NULL
                      ? -1
                      : sqlite3_column_int64(row, WAITED),
        .is_first_part = sqlite3_column_int64(row, PART) == 0,
        .was_suspended = suspended != 0,
        .holder = holder,
        .each_second = {.has_runs = TRUE, .core = (double)sqlite3_column_int64(row, CORES)},
    };
    double gpus = (double)sqlite3_column_int64(row, GPUS);
    if (gpus > 0) {
        UsageSum *each = &part.each_second;
        part.gpu_type = text_at(row, GPU_TYPE);
        each->gpu = gpus * sqlite3_column_double(row, RATE);
        each->weighted = each->gpu * sqlite3_column_double(row, WEIGHT);
        read_price(scan, row, each);
        read_measurements(row, gpus, (double)(part.ended - part.started - suspended), each);
    }
    usage_sum_spread_part(holder->months, &part, scan->months);
    if (scan->take)
        scan->take(&part, scan->data);
}

static void holder_free(gpointer data)
{
    UsageHolder *holder = data;
    g_free(holder->user);
    g_free(holder);
}

GPtrArray *usage_scan(Store *store, const Periods *months, const json_t *projects,
                      UsagePartHandler *take, gpointer data)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, scanned_project_free);
    g_autoptr(GHashTable) by_account = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Scan scan = {.store = store,
                 .months = months,
                 .wanted = projects,
                 .projects = by_name,
                 .by_account = by_account,
                 .holders = g_ptr_array_new_with_free_func(holder_free),
                 .take = take,
                 .data = data};
    /* The plus signs keep SQLite from going by the index of starts. */
    if (months->count)
        store_each(store,
                   "SELECT " COLUMNS " FROM charges WHERE ended >= ?1 AND +started < ?2 AND "
                   "(+ended > ?1 OR +started >= ?1) ORDER BY ended, job, submitted, part",
                   take_row, &scan, NUMBER(months->edges[0]), NUMBER(months->edges[months->count]));
    return scan.holders;
}

gboolean usage_scan_extent(Store *store, gint64 *first, gint64 *last)
{
    const json_t *row = store_row(store, "SELECT (SELECT min(started) FROM charges) AS first, "
                                         "(SELECT max(ended) FROM charges) AS last");
    if (!json_is_integer(json_object_get(row, "first")))
        return FALSE;
    *first = MAX(object_number(row, "first"), 0);
    *last = MIN(object_number(row, "last"), clock_now() + FURTHEST) + 1;
    return TRUE;
}
