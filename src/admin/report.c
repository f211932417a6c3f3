#include "admin/report.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/words.h"
#include "booking/when.h"
#include "cluster/gatecall.h"
#include "cluster/gpuruns.h"
#include "people/budget.h"
#include "slurm/usage.h"

#include <csv.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const ReportQuery *query;
    json_t *rows;    /* by "project user month" */
    json_t *budgets; /* by project */
} Tally;

static void add(json_t *object, const char *key, double count, gint64 seconds)
{
    json_object_set_new(object, key,
                        json_real(json_number_value(json_object_get(object, key)) +
                                  count * (double)MAX(seconds, 0) / DURATION_HOUR));
}

static void add_to_month(const Tally *tally, const UsageRun *run, GDateTime *month, gint64 seconds,
                         gboolean counts)
{
    g_autofree char *name = g_date_time_format(month, "%Y-%m");
    g_autofree char *key = g_strjoin(" ", run->account, run->user, name, NULL);
    if (!json_object_get(tally->rows, key))
        json_object_set_new(tally->rows, key,
                            json_pack("{ss ss ss ss si}", "project", run->account, "user",
                                      run->user, "name", "", "month", name, "jobs", 0));
    json_t *row = json_object_get(tally->rows, key);
    json_object_set_new(row, "jobs", json_integer(object_number(row, "jobs") + counts));
    add(row, "gpu_hours", run->gpus, seconds);
    add(row, "core_hours", run->cores, seconds);
}

/* A job counts in the month of its start, and its hours in the months that they fall in. */
static void take_run(const UsageRun *run, gpointer data)
{
    const Tally *tally = data;
    json_t *budget = json_object_get(tally->budgets, run->account);
    if (budget)
        add(budget, "used", run->gpus, run->end - MAX(run->start, object_number(budget, "start")));
    gint64 start = MAX(run->start, tally->query->from);
    gint64 end = MIN(run->end, tally->query->until);
    if (end < start || start == tally->query->until ||
        (tally->query->user && !g_str_equal(run->user, tally->query->user)))
        return;
    do {
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(start);
        g_autoptr(GDateTime) month = g_date_time_new_local(g_date_time_get_year(time),
                                                           g_date_time_get_month(time), 1, 0, 0, 0);
        g_autoptr(GDateTime) next = g_date_time_add_months(month, 1);
        gint64 stop = MIN(end, MAX(g_date_time_to_unix(next), start + 1));
        add_to_month(tally, run, month, stop - start, run->began && start == run->start);
        start = stop;
    } while (start < end);
}

static void round_hours(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set_new(
            object, *keys,
            json_real(
                (double)(gint64)(json_number_value(json_object_get(object, *keys)) * 1e4 + 0.5) /
                1e4));
}

/* Fills ACCOUNTS and the tally's budgets. Returns the earliest moment that is needed. */
static gint64 choose_projects(const Tally *tally, const json_t *projects, gint64 now,
                              GPtrArray *accounts)
{
    gint64 earliest = tally->query->from;
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const json_t *project = json_array_get(projects, i);
        const char *name = object_text(project, "name");
        if (tally->query->project && g_ascii_strcasecmp(name, tally->query->project) != 0)
            continue;
        words_add(accounts, "%s", name);
        if (!json_is_object(json_object_get(project, "budget")))
            continue;
        Budget budget = budget_at(json_object_get(project, "budget"), now);
        g_autofree char *from = when_format_iso(budget.start);
        g_autofree char *until = budget.end ? when_format_iso(budget.end) : NULL;
        json_object_set_new(tally->budgets, name,
                            json_pack("{ss ss ss? sf sI}", "project", name, "from", from, "until",
                                      until, "gpu_hours", (double)budget.minutes / 60, "start",
                                      (json_int_t)budget.start));
        earliest = MIN(earliest, budget.start);
    }
    return earliest;
}

static void learn_names(json_t *names, json_t *people)
{
    for (size_t i = 0; i < json_array_size(people); i++)
        json_object_set(names, object_text(json_array_get(people, i), "user"),
                        json_object_get(json_array_get(people, i), "name"));
    json_decref(people);
}

/* An administrator gets every name at once; others get those of their projects' members. */
static json_t *finish_rows(const Instance *instance, json_t *rows)
{
    g_autoptr(json_t) names = json_object();
    g_autoptr(GPtrArray) keys = words_new();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row)
        words_add(keys, "%s", key);
    words_sort(keys);
    if (!instance->target->owner)
        learn_names(names, gatecall(instance, "user list", NULL, NULL));
    json_t *sorted = json_array();
    const char *asked = "";
    for (guint i = 0; i < keys->len; i++) {
        row = json_object_get(rows, keys->pdata[i]);
        const char *project = object_text(row, "project");
        if (!instance->target->owner && !json_object_get(names, object_text(row, "user")) &&
            !g_str_equal(asked, project))
            learn_names(names, gatecall(instance, "project members",
                                        json_pack("{ss}", "project", asked = project), NULL));
        json_object_set_new(row, "name", json_string(object_text(names, object_text(row, "user"))));
        round_hours(row, WORDS("gpu_hours", "core_hours"));
        json_array_append(sorted, row);
    }
    return sorted;
}

/* A job's GPUs count in the month of its start. It is null where nothing was measured. */
static void add_gpu_use(const Instance *instance, const ReportQuery *query, json_t *rows)
{
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row)
        json_object_set_new(row, "gpu_busy_percent", json_null());
    g_autoptr(json_t) totals = gpuruns_totals(instance, query->from, query->until);
    for (size_t i = 0; i < json_array_size(totals); i++) {
        const json_t *total = json_array_get(totals, i);
        gint64 measured = object_number(total, "measured");
        g_autofree char *own =
            g_strjoin(" ", object_text(total, "project"), object_text(total, "user"),
                      object_text(total, "month"), NULL);
        if (measured)
            json_object_set_new(
                json_object_get(rows, own), "gpu_busy_percent",
                json_integer((object_number(total, "busy") * 100 + measured / 2) / measured));
    }
}

static json_t *finish_budgets(json_t *budgets)
{
    json_t *list = json_array();
    const char *name = NULL;
    json_t *budget = NULL;
    json_object_foreach (budgets, name, budget) {
        double left = json_number_value(json_object_get(budget, "gpu_hours")) -
                      json_number_value(json_object_get(budget, "used"));
        json_object_del(budget, "start");
        json_object_set_new(budget, "left", json_real(MAX(left, 0)));
        round_hours(budget, WORDS("gpu_hours", "used", "left"));
        json_array_append(list, budget);
    }
    return list;
}

static json_t *shared_rates(const Site *site)
{
    json_t *rates = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (partition_is_shared(partition))
            json_object_set_new(rates, partition->name,
                                json_real(usage_shard_rate(site, partition->name)));
    }
    return rates;
}

static json_t *list_projects(const Instance *instance, const Site *site, GError **error)
{
    if (!instance->target->owner)
        return gatecall(instance, "project list", NULL, error);
    json_t *projects = json_array();
    for (guint i = 0; i < site->projects->len; i++)
        json_array_append_new(
            projects, json_pack("{ss}", "name", ((const Project *)site->projects->pdata[i])->name));
    return projects;
}

json_t *report_usage(const Instance *instance, const Site *site, const ReportQuery *query,
                     GError **error)
{
    g_autoptr(json_t) projects = list_projects(instance, site, error);
    if (!projects)
        return NULL;
    gint64 now = clock_now();
    g_autoptr(json_t) rows = json_object();
    g_autoptr(json_t) budgets = json_object();
    g_autoptr(GPtrArray) accounts = words_new();
    Tally tally = {query, rows, budgets};
    gint64 earliest = choose_projects(&tally, projects, now, accounts);
    if (query->project && !accounts->len) {
        error_fail(error, "you have no such project; 'tarn project list' shows yours");
        return NULL;
    }
    g_auto(GStrv) env = instance_plain_environment(instance);
    gboolean takes_all = geteuid() == 0 && !query->project;
    if (!usage_read(
            env, &(UsageQuery){site, takes_all ? NULL : accounts, earliest, now, take_run, &tally},
            error))
        return NULL;
    add_gpu_use(instance, query, rows);
    g_autofree char *from = when_format_iso(query->from);
    g_autofree char *until = when_format_iso(MIN(query->until, now));
    return json_pack("{ss ss so so so}", "from", from, "until", until, "rows",
                     finish_rows(instance, rows), "budgets", finish_budgets(budgets),
                     "shared_gpu_rates", shared_rates(site));
}

static void append_cell(GString *text, const json_t *value)
{
    if (json_is_number(value))
        g_string_append_printf(text, "%.15g", json_number_value(value));
    if (json_string_length(value)) {
        const char *plain = json_string_value(value);
        char first = plain[strspn(plain, " ")];
        g_autofree char *cell =
            g_strconcat(first && strchr("=+-@\t\r", first) ? "'" : "", plain, NULL);
        g_autofree char *quoted = g_malloc0(2 * strlen(cell) + 3);
        csv_write(quoted, 2 * strlen(cell) + 2, cell, strlen(cell));
        g_string_append(text, strpbrk(cell, ",;\"\t\r\n") ? quoted : cell);
    }
    g_string_append_c(text, ',');
}

char *report_csv(const json_t *report)
{
    g_autoptr(json_t) budgets = json_object();
    const json_t *list = json_object_get(report, "budgets");
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set(budgets, object_text(json_array_get(list, i), "project"),
                        json_array_get(list, i));
    GString *text = g_string_new("project,user,name,month,jobs,gpu_hours,core_hours,budget_gpu_"
                                 "hours,budget_used,budget_left,gpu_busy_percent\n");
    const json_t *rows = json_object_get(report, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        for (const char *const *key =
                 WORDS("project", "user", "name", "month", "jobs", "gpu_hours", "core_hours");
             *key; key++)
            append_cell(text, json_object_get(row, *key));
        for (const char *const *key = WORDS("gpu_hours", "used", "left"); *key; key++)
            append_cell(
                text, json_object_get(json_object_get(budgets, object_text(row, "project")), *key));
        append_cell(text, json_object_get(row, "gpu_busy_percent"));
        text->str[text->len - 1] = '\n';
    }
    return g_string_free(text, FALSE);
}
