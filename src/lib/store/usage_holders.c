#include "lib/store/usage_holders.h"

#include "lib/base/duration.h"
#include "lib/base/words.h"

#include <string.h>

#define HOUR ((double)DURATION_HOUR)
#define JOULES_PER_KWH 3.6e6

/* This is a project with the names of its users, or a user with the names of their projects. */
typedef struct {
    const char *name;
    GPtrArray *partners; /* words */
    UsageSum sum;
} Group;

json_t *usage_holders_rows(const GPtrArray *holders, const Periods *months)
{
    json_t *rows = json_array();
    for (guint i = 0; i < months->count; i++) {
        g_autofree char *month = periods_format(months->edges[i], "%Y-%m");
        for (guint j = 0; j < holders->len; j++) {
            const UsageHolder *holder = holders->pdata[j];
            if (!holder->months[i].has_runs)
                continue;
            json_t *row = json_pack("{ss ss ss}", "project", holder->project, "user", holder->user,
                                    "month", month);
            json_object_update_new(row, usage_sum_to_json(&holder->months[i]));
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

static json_t *real_if(gboolean is_known, double value)
{
    return is_known ? json_real(value) : json_null();
}

void usage_holders_add_figures(json_t *entry, const UsageSum *sum)
{
    json_object_update_new(entry, usage_sum_to_json(sum));
    json_object_update_new(
        entry, json_pack("{sf so so so}", "measured_gpu_hours", sum->measured / HOUR,
                         "busy_gpu_hours", real_if(sum->measured > 0, sum->busy / HOUR),
                         "job_energy_kwh", real_if(sum->powered > 0, sum->energy / JOULES_PER_KWH),
                         "job_energy_coverage_percent",
                         real_if(sum->gpu > 0, 100 * sum->powered / sum->gpu)));
}

static void group_free(gpointer data)
{
    Group *group = data;
    g_ptr_array_unref(group->partners);
    g_free(group);
}

static int compare_groups(gconstpointer a, gconstpointer b)
{
    const Group *first = *(Group *const *)a;
    const Group *second = *(Group *const *)b;
    if (first->sum.gpu != second->sum.gpu)
        return first->sum.gpu > second->sum.gpu ? -1 : 1;
    if (first->sum.core != second->sum.core)
        return first->sum.core > second->sum.core ? -1 : 1;
    return strcmp(first->name, second->name);
}

static GPtrArray *group_holders(const GPtrArray *holders, const Periods *months, gboolean by_user)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < holders->len; i++) {
        const UsageHolder *holder = holders->pdata[i];
        const char *name = by_user ? holder->user : holder->project;
        Group *group = g_hash_table_lookup(by_name, name);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){name, words_new(), {0}};
            g_hash_table_insert(by_name, (gpointer)name, group);
            g_ptr_array_add(groups, group);
        }
        words_add(group->partners, "%s", by_user ? holder->project : holder->user);
        for (guint j = 0; j < months->count; j++)
            usage_sum_add(&group->sum, &holder->months[j]);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

static json_t *list_projects(Store *store, const GPtrArray *groups)
{
    json_t *list = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        const json_t *row = store_row(
            store, "SELECT coalesce(site_title, title) AS title FROM projects WHERE name = ?",
            TEXT(group->name));
        json_t *entry = json_pack("{ss ss si}", "project", group->name, "title",
                                  object_text(row, "title"), "people", (int)group->partners->len);
        usage_holders_add_figures(entry, &group->sum);
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *list_people(Store *store, const GPtrArray *groups)
{
    json_t *list = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        const json_t *row = store_row(
            store, "SELECT full_name FROM people WHERE name = ? COLLATE NOCASE", TEXT(group->name));
        words_sort(group->partners);
        json_t *entry =
            json_pack("{ss ss so}", "user", group->name, "name", object_text(row, "full_name"),
                      "projects", object_from_words(group->partners));
        usage_holders_add_figures(entry, &group->sum);
        json_array_append_new(list, entry);
    }
    return list;
}

void usage_holders_summarise(Store *store, const GPtrArray *holders, const Periods *months,
                             json_t *report)
{
    UsageSum total = {0};
    json_t *by_month = json_array();
    for (guint i = 0; i < months->count; i++) {
        UsageSum sum = {0};
        for (guint j = 0; j < holders->len; j++)
            usage_sum_add(&sum, &((const UsageHolder *)holders->pdata[j])->months[i]);
        usage_sum_add(&total, &sum);
        g_autofree char *month = periods_format(months->edges[i], "%Y-%m");
        json_t *entry = json_pack("{ss}", "month", month);
        usage_holders_add_figures(entry, &sum);
        json_array_append_new(by_month, entry);
    }
    json_t *totals = json_object();
    usage_holders_add_figures(totals, &total);
    g_autoptr(GPtrArray) projects = group_holders(holders, months, FALSE);
    g_autoptr(GPtrArray) people = group_holders(holders, months, TRUE);
    json_object_update_new(report, json_pack("{so so so so}", "totals", totals, "months", by_month,
                                             "projects", list_projects(store, projects), "people",
                                             list_people(store, people)));
}
