#include "feature/usage/usage_report.h"

#include "feature/usage/charging.h"
#include "lib/base/clock.h"
#include "lib/base/csv_cells.h"
#include "lib/base/error.h"
#include "lib/base/past_days.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_usage.h"
#include "lib/users/budget_rule.h"

#define MONTHS_SHOWN 12

gboolean usage_report_read_days(const char *from, const char *until, Period *days, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return past_days_read(from, until, MONTHS_SHOWN, now, days, error);
}

static void round_figures(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set_new(
            object, *keys,
            json_real(
                (double)(gint64)(json_number_value(json_object_get(object, *keys)) * 1e4 + 0.5) /
                1e4));
}

static gboolean is_called(const json_t *project, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_ascii_strcasecmp(object_text(project, "name"), name) == 0 ||
           object_lists(project, "former_names", lower);
}

/* Returns the present name of the project in PROJECTS that is or was called NAME, or NULL. */
static const char *find_project(const json_t *projects, const char *name)
{
    for (size_t i = 0; i < json_array_size(projects); i++)
        if (is_called(json_array_get(projects, i), name))
            return object_text(json_array_get(projects, i), "name");
    return NULL;
}

/* Fills BUDGETS and their STARTS, by project. ONLY is a project's name, or NULL for all. */
static void list_budgets(const json_t *projects, const char *only, json_t *budgets, json_t *starts)
{
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const json_t *project = json_array_get(projects, i);
        const char *name = object_text(project, "name");
        const json_t *rule = json_object_get(project, "budget");
        if (!json_is_object(rule) || (only && !g_str_equal(name, only)))
            continue;
        Budget budget = budget_at(rule, clock_now());
        g_autofree char *from = datetime_format_iso(budget.start);
        g_autofree char *until = budget.end ? datetime_format_iso(budget.end) : NULL;
        json_object_set_new(budgets, name,
                            json_pack("{ss ss ss? sf}", "project", name, "from", from, "until",
                                      until, "gpu_hours", (double)budget.minutes / 60));
        json_object_set_new(starts, name, json_integer(budget.start));
    }
}

static char *key_of(const json_t *row)
{
    return g_strjoin(" ", object_text(row, "project"), object_text(row, "user"),
                     object_text(row, "month"), NULL);
}

/* Returns, by their keys, those ROWS that belong to PROJECT and USER. Either may be NULL to match
 * any. */
static json_t *choose_rows(const json_t *rows, const char *project, const char *user)
{
    json_t *chosen = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (project && !g_str_equal(object_text(row, "project"), project))
            continue;
        if (user && !g_str_equal(object_text(row, "user"), user))
            continue;
        g_autofree char *key = key_of(row);
        json_object_set(chosen, key, row);
    }
    return chosen;
}

static void learn_names(json_t *names, json_t *people)
{
    for (size_t i = 0; i < json_array_size(people); i++)
        json_object_set(names, object_text(json_array_get(people, i), "user"),
                        json_object_get(json_array_get(people, i), "name"));
    json_decref(people);
}

/* Sorts ROWS, and adds the users' names. An administrator gets every name in one call; other users
 * get the names of their projects' members. */
static json_t *finish_rows(const Instance *instance, json_t *rows)
{
    g_autoptr(json_t) names = json_object();
    g_autoptr(GPtrArray) keys = words_new();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row)
        words_add(keys, "%s", key);
    words_sort(keys);
    if (instance->machine->platform->has_root_daemons)
        learn_names(names, rpc_accountd(instance, "user list", NULL, NULL));
    json_t *sorted = json_array();
    const char *asked = "";
    for (guint i = 0; i < keys->len; i++) {
        row = json_object_get(rows, keys->pdata[i]);
        const char *project = object_text(row, "project");
        if (instance->machine->platform->has_root_daemons &&
            !json_object_get(names, object_text(row, "user")) && !g_str_equal(asked, project)) {
            asked = project;
            learn_names(names, rpc_accountd(instance, "project members",
                                            json_pack("{ss}", "project", project), NULL));
        }
        json_object_set_new(row, "name", json_string(object_text(names, object_text(row, "user"))));
        round_figures(row, WORDS("gpu_hours", "core_hours", "weighted_gpu_hours"));
        if (json_is_number(json_object_get(row, "cost")))
            round_figures(row, WORDS("cost"));
        json_array_append(sorted, row);
    }
    return sorted;
}

static json_t *finish_budgets(json_t *budgets, const json_t *minutes)
{
    json_t *list = json_array();
    const char *name = NULL;
    json_t *budget = NULL;
    json_object_foreach (budgets, name, budget) {
        double used = json_number_value(json_object_get(minutes, name)) / 60;
        double left = json_number_value(json_object_get(budget, "gpu_hours")) - used;
        json_object_set_new(budget, "used", json_real(used));
        json_object_set_new(budget, "left", json_real(MAX(left, 0)));
        round_figures(budget, WORDS("gpu_hours", "used", "left"));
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
                                json_real(job_usage_shard_rate(site, partition->name)));
    }
    return rates;
}

static json_t *list_projects(const Instance *instance, const Site *site, GError **error)
{
    if (instance->machine->platform->has_root_daemons)
        return rpc_accountd(instance, "project list", NULL, error);
    json_t *projects = json_array();
    for (guint i = 0; i < site->projects->len; i++)
        json_array_append_new(
            projects, json_pack("{ss}", "name", ((const Project *)site->projects->pdata[i])->name));
    return projects;
}

/* While Slurm's accounting is down, the report has what was recorded before, and says so. */
static json_t *read_totals(const Instance *instance, const ReportQuery *query, json_t *starts,
                           GPtrArray *notes, GError **error)
{
    g_autoptr(GError) failure = NULL;
    charging_request_update(instance, &failure);
    g_autoptr(json_t) totals =
        charging_totals(instance, query->days.start, query->days.end, starts, error);
    if (!totals || !failure)
        return g_steal_pointer(&totals);
    if (!object_number(totals, "recorded")) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    g_autofree char *moment = datetime_format(object_number(totals, "recorded"));
    words_add(notes, "this is the usage up to %s. The rest cannot be read now: %s", moment,
              failure->message);
    return g_steal_pointer(&totals);
}

static void note_currencies(json_t *rows, GPtrArray *notes)
{
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row) {
        if (!*object_text(row, "currency") || json_is_number(json_object_get(row, "cost")))
            continue;
        words_add(notes,
                  READER_ENDING("some rows have no cost, since the prices of %s were in %s. ",
                                "Give --from and --until to keep those apart",
                                "Choose a shorter period to keep those apart"),
                  object_text(row, "month"), object_text(row, "currency"));
        return;
    }
}

json_t *usage_report_build(const Instance *instance, const Site *site, const ReportQuery *query,
                           GPtrArray *notes, GError **error)
{
    g_autoptr(json_t) projects = list_projects(instance, site, error);
    if (!projects)
        return NULL;
    const char *project = query->project ? find_project(projects, query->project) : NULL;
    if (query->project && !project) {
        error_fail(error, READER_ENDING("you have no such project",
                                        "; 'tarn project list' shows yours", ""));
        return NULL;
    }
    g_autoptr(json_t) budgets = json_object();
    g_autoptr(json_t) starts = json_object();
    list_budgets(projects, project, budgets, starts);
    g_autoptr(json_t) totals = read_totals(instance, query, starts, notes, error);
    if (!totals)
        return NULL;
    g_autoptr(json_t) rows = choose_rows(json_object_get(totals, "rows"), project, query->user);
    note_currencies(rows, notes);
    g_autofree char *from = datetime_format_iso(query->days.start);
    g_autofree char *until =
        datetime_format_iso(MIN(query->days.end, object_number(totals, "recorded")));
    return json_pack("{ss ss so so so so}", "from", from, "until", until, "rows",
                     finish_rows(instance, rows), "budgets",
                     finish_budgets(budgets, json_object_get(totals, "minutes")),
                     "shared_gpu_rates", shared_rates(site), "gpu_rates", gpu_rates_to_json(site));
}

ReportColumns usage_report_columns(const json_t *report)
{
    ReportColumns columns = {0};
    const char *type = NULL;
    json_t *rate = NULL;
    json_object_foreach (json_object_get(report, "gpu_rates"), type, rate) {
        columns.has_weights |= json_number_value(json_object_get(rate, "weight")) != 1;
        columns.has_costs |= *object_text(rate, "currency") != '\0';
    }
    const json_t *rows = json_object_get(report, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        columns.has_weights |= !json_equal(json_object_get(row, "gpu_hours"),
                                           json_object_get(row, "weighted_gpu_hours"));
        columns.has_costs |= *object_text(row, "currency") != '\0';
    }
    return columns;
}

char *usage_report_csv(const json_t *report)
{
    g_autoptr(json_t) budgets = json_object();
    const json_t *list = json_object_get(report, "budgets");
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set(budgets, object_text(json_array_get(list, i), "project"),
                        json_array_get(list, i));
    GString *text = g_string_new("project,user,name,month,jobs,gpu_hours,core_hours,budget_gpu_"
                                 "hours,budget_used,budget_left,gpu_busy_percent");
    ReportColumns columns = usage_report_columns(report);
    gboolean has_rates = columns.has_weights || columns.has_costs;
    g_string_append(text, has_rates ? ",weighted_gpu_hours,cost,currency\n" : "\n");
    const json_t *rows = json_object_get(report, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        for (const char *const *key =
                 WORDS("project", "user", "name", "month", "jobs", "gpu_hours", "core_hours");
             *key; key++)
            csv_cells_append(text, json_object_get(row, *key));
        for (const char *const *key = WORDS("gpu_hours", "used", "left"); *key; key++)
            csv_cells_append(
                text, json_object_get(json_object_get(budgets, object_text(row, "project")), *key));
        csv_cells_append(text, json_object_get(row, "gpu_busy_percent"));
        for (const char *const *key = WORDS("weighted_gpu_hours", "cost", "currency");
             *key && has_rates; key++)
            csv_cells_append(text, json_object_get(row, *key));
        csv_cells_end_row(text);
    }
    return g_string_free(text, FALSE);
}
