#include "lib/store/usage_summary.h"

#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "lib/store/capacity.h"
#include "lib/store/usage_holders.h"
#include "lib/store/waits.h"

#include <string.h>

#define HOUR ((double)DURATION_HOUR)
#define DAY ((gint64)DURATION_DAY)
#define LOCAL_TIME "%Y-%m-%dT%H:%M:%S%:z"
#define WASTEFUL_JOBS 10

/* These are the figures of one type of GPU with its slices, or of the jobs that have no GPU. */
typedef struct {
    char *name; /* NULL for the latter */
    GArray *waits;
    UsageSum periods[];
} TypeUse;

typedef struct {
    gint64 job, started;
    const UsageHolder *holder;
    UsageSum sum;
} RunUse;

typedef struct {
    Store *store;
    gint64 origin; /* when the cluster came into use */
    Periods periods;
    GPtrArray *types;           /* of TypeUse; the first is for the jobs without GPUs */
    GHashTable *type_of;        /* the same, by each name of a type or of its slices */
    GPtrArray *waits_by_period; /* of lists of waits */
    GArray *waits;
    RunUse run;                     /* the one whose parts are being read */
    RunUse wasteful[WASTEFUL_JOBS]; /* the worst comes first */
} Summary;

static void type_use_free(gpointer data)
{
    TypeUse *type = data;
    g_free(type->name);
    g_array_unref(type->waits);
    g_free(type);
}

static TypeUse *add_type(const Summary *summary, const char *name)
{
    TypeUse *type = g_malloc0(sizeof *type + summary->periods.count * sizeof(UsageSum));
    type->name = g_strdup(name);
    type->waits = waits_new();
    g_ptr_array_add(summary->types, type);
    return type;
}

static TypeUse *find_type(const Summary *summary, const char *name)
{
    if (!name)
        return summary->types->pdata[0];
    TypeUse *type = g_hash_table_lookup(summary->type_of, name);
    if (type)
        return type;
    if (text_matches(name, "_[0-9]+g\\.[0-9]+gb[^_]*\\z")) {
        g_autofree char *whole = g_strndup(name, strrchr(name, '_') - name);
        type = find_type(summary, whole);
    } else {
        type = add_type(summary, name);
    }
    g_hash_table_insert(summary->type_of, g_strdup(name), type);
    return type;
}

static double idle_of(const RunUse *run)
{
    return run->sum.measured - run->sum.busy;
}

static void rank_run(Summary *summary)
{
    RunUse *ranked = summary->wasteful;
    for (int i = WASTEFUL_JOBS - 1; i >= 0 && idle_of(&summary->run) > idle_of(&ranked[i]); i--) {
        if (i + 1 < WASTEFUL_JOBS)
            ranked[i + 1] = ranked[i];
        ranked[i] = summary->run;
    }
}

static void take_part(const UsagePart *part, gpointer data)
{
    Summary *summary = data;
    const Periods *periods = &summary->periods;
    TypeUse *type = find_type(summary, part->gpu_type);
    usage_sum_spread_part(type->periods, part, periods);
    if (part->is_first_part && part->waited >= 0 && part->started >= periods->edges[0]) {
        waits_add(summary->waits, part->waited);
        waits_add(type->waits, part->waited);
        waits_add(summary->waits_by_period->pdata[periods_find(periods, part->started)],
                  part->waited);
    }
    if (part->is_first_part) {
        rank_run(summary);
        summary->run = (RunUse){part->job, part->started, part->holder, {0}};
    }
    usage_sum_add_part(&summary->run.sum, part, periods->edges[0], periods->edges[periods->count]);
}

static json_t *local_time(gint64 moment)
{
    g_autofree char *text = periods_format(moment, LOCAL_TIME);
    return json_string(text);
}

static json_t *list_wasteful(const Summary *summary)
{
    json_t *list = json_array();
    for (guint i = 0; i < WASTEFUL_JOBS && summary->wasteful[i].holder; i++) {
        const RunUse *run = &summary->wasteful[i];
        json_t *entry = json_pack("{sI ss ss so sf}", "job", (json_int_t)run->job, "project",
                                  run->holder->project, "user", run->holder->user, "from",
                                  local_time(run->started), "idle_gpu_hours", idle_of(run) / HOUR);
        usage_holders_add_figures(entry, &run->sum);
        json_object_del(entry, "jobs");
        json_array_append_new(list, entry);
    }
    return list;
}

/* Returns the capacity of each period. It also adds the types that no job has used. */
static json_t *read_capacities(const Summary *summary)
{
    json_t *capacities = json_array();
    for (guint i = 0; i < summary->periods.count; i++) {
        const gint64 *edge = &summary->periods.edges[i];
        json_t *hours = capacity_hours(summary->store, MAX(edge[0], summary->origin), edge[1]);
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach (json_object_get(hours, "gpus"), name, value)
            find_type(summary, name);
        json_array_append_new(capacities, hours);
    }
    return capacities;
}

static double capacity_of(const json_t *capacity, const TypeUse *type)
{
    if (!type->name)
        return 0;
    return json_number_value(json_object_get(json_object_get(capacity, "gpus"), type->name));
}

static json_t *describe_type(const Summary *summary, const TypeUse *type, const json_t *capacities)
{
    UsageSum total = {0};
    double capacity = 0;
    json_t *periods = json_array();
    for (guint i = 0; i < summary->periods.count; i++) {
        double hours = capacity_of(json_array_get(capacities, i), type);
        usage_sum_add(&total, &type->periods[i]);
        capacity += hours;
        json_array_append_new(periods,
                              json_pack("{sf sf}", "gpu_hours", type->periods[i].gpu / HOUR,
                                        "capacity_gpu_hours", hours));
    }
    json_t *entry = json_object();
    if (type->name) {
        const json_t *last =
            capacity_at(summary->store, summary->periods.edges[summary->periods.count] - 1);
        json_object_update_new(entry, json_pack("{ss sI sf}", "type", type->name, "gpus",
                                                (json_int_t)capacity_of(last, type),
                                                "capacity_gpu_hours", capacity));
    }
    usage_holders_add_figures(entry, &total);
    waits_describe(type->waits, entry);
    json_object_set_new(entry, "periods", periods);
    return entry;
}

static int compare_types(gconstpointer a, gconstpointer b)
{
    return g_strcmp0((*(TypeUse *const *)a)->name, (*(TypeUse *const *)b)->name);
}

static void add_types(const Summary *summary, const json_t *capacities, json_t *report)
{
    g_ptr_array_sort(summary->types, compare_types);
    json_t *without = describe_type(summary, summary->types->pdata[0], capacities);
    json_object_del(without, "periods");
    json_object_set_new(report, "without_gpus", without);
    json_t *list = json_array();
    for (guint i = 1; i < summary->types->len; i++)
        json_array_append_new(list, describe_type(summary, summary->types->pdata[i], capacities));
    json_object_set_new(report, "gpu_types", list);
}

static void add_periods(const Summary *summary, const json_t *capacities, json_t *report)
{
    json_t *list = json_array();
    double all_gpus = 0;
    double all_cores = 0;
    for (guint i = 0; i < summary->periods.count; i++) {
        const json_t *capacity = json_array_get(capacities, i);
        const gint64 *edge = &summary->periods.edges[i];
        double cores = json_number_value(json_object_get(capacity, "cores"));
        double gpus = 0;
        UsageSum sum = {0};
        for (guint j = 0; j < summary->types->len; j++) {
            const TypeUse *type = summary->types->pdata[j];
            usage_sum_add(&sum, &type->periods[i]);
            gpus += capacity_of(capacity, type);
        }
        gint64 seconds = MAX(edge[1] - MAX(edge[0], summary->origin), 0);
        json_t *entry =
            json_pack("{so sf sf sf}", "from", local_time(edge[0]), "hours", (double)seconds / HOUR,
                      "capacity_gpu_hours", gpus, "capacity_core_hours", cores);
        usage_holders_add_figures(entry, &sum);
        waits_describe(summary->waits_by_period->pdata[i], entry);
        json_array_append_new(list, entry);
        all_gpus += gpus;
        all_cores += cores;
    }
    json_object_set_new(report, "periods", list);
    json_object_update_new(
        json_object_get(report, "totals"),
        json_pack("{sf sf}", "capacity_gpu_hours", all_gpus, "capacity_core_hours", all_cores));
}

static PeriodStep choose_step(gint64 seconds)
{
    if (seconds <= 3 * DAY)
        return PERIOD_HOUR;
    if (seconds <= 100 * DAY)
        return PERIOD_DAY;
    return seconds <= 750 * DAY ? PERIOD_WEEK : PERIOD_MONTH;
}

static void add_times(const Summary *summary, PeriodStep step, json_t *report)
{
    const Periods *periods = &summary->periods;
    json_t *edges = json_array();
    for (guint i = 0; periods->count && i <= periods->count; i++)
        json_array_append_new(edges, json_integer(periods->edges[i]));
    gint64 known = capacity_recorded_since(summary->store);
    gboolean is_assumed = periods->count && known - MAX(periods->edges[0], summary->origin) > DAY;
    json_object_update_new(report, json_pack("{ss so so}", "step",
                                             (const char *[]){"hour", "day", "week", "month"}[step],
                                             "edges", edges, "capacity_assumed_until",
                                             is_assumed ? local_time(known) : json_null()));
}

static void sum_up(Summary *summary, const json_t *projects, json_t *report)
{
    const Periods *periods = &summary->periods;
    for (guint i = 0; i < periods->count; i++)
        g_ptr_array_add(summary->waits_by_period, waits_new());
    add_type(summary, NULL);
    g_auto(Periods) months =
        periods_cut(periods->edges[0], periods->edges[periods->count], PERIOD_MONTH);
    g_autoptr(GPtrArray) holders =
        usage_scan(summary->store, &months, projects, take_part, summary);
    rank_run(summary);
    usage_holders_summarise(summary->store, holders, &months, report);
    waits_describe(summary->waits, json_object_get(report, "totals"));
    g_autoptr(json_t) capacities = read_capacities(summary);
    add_types(summary, capacities, report);
    add_periods(summary, capacities, report);
    json_object_set_new(report, "waits", waits_classify(summary->waits));
    json_object_set_new(report, "wasteful_jobs", list_wasteful(summary));
}

json_t *usage_summary_answer(Store *store, const json_t *args, G_GNUC_UNUSED const char *viewer)
{
    gint64 recorded = charges_recorded_until(store);
    gint64 origin = capacity_recorded_since(store);
    gint64 first = G_MAXINT64;
    gint64 last = 0;
    usage_scan_extent(store, &first, &last);
    origin = MIN(origin ? origin : recorded, first);
    gint64 from = MAX(object_number(args, "from"), periods_start_of_day(origin));
    gint64 until = MIN(object_number(args, "until"), MAX(recorded + 1, last));
    PeriodStep step = choose_step(MAX(until, from) - from);

    g_auto(Periods) periods = periods_cut(from, until, step);
    g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(type_use_free);
    g_autoptr(GHashTable) type_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) by_period = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) waits = waits_new();
    Summary summary = {.store = store,
                       .origin = origin,
                       .periods = periods,
                       .types = types,
                       .type_of = type_of,
                       .waits_by_period = by_period,
                       .waits = waits};
    json_t *report = json_pack("{sI}", "recorded", (json_int_t)recorded);
    add_times(&summary, step, report);
    sum_up(&summary, json_object_get(args, "projects"), report);
    return report;
}
