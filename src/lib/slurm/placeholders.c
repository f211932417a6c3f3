#include "lib/slurm/placeholders.h"

#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/json_objects.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define TIMEOUT 20
#define NODES_MAX 100000
#define UNITS_MAX 4096

static void job_free(gpointer data)
{
    NodeJob *job = data;
    g_free(job->number);
    g_free(job->id);
    g_ptr_array_unref(job->units);
    g_free(job);
}

GPtrArray *placeholders_new_jobs(void)
{
    return g_ptr_array_new_with_free_func(job_free);
}

/* LIST is like "IDX:0,2-3", or like "0/4,1/4" for the shards on each GPU. */
static void add_units(GPtrArray *units, const char *name, const char *list)
{
    gboolean has_indices = g_str_has_prefix(list, "IDX:");
    g_autoptr(GPtrArray) items = words_split(has_indices ? list + strlen("IDX:") : list, ",");
    for (guint i = 0; i < items->len; i++) {
        const char *item = items->pdata[i];
        if (!g_ascii_isdigit(*item))
            continue;
        const char *dash = strchr(item, '-');
        gint64 first = text_number(item);
        gint64 last = MIN(dash ? text_number(dash + 1) : first, UNITS_MAX);
        for (gint64 index = first; has_indices && index <= last; index++)
            words_add(units, "%s:%u", name, (guint)index);
        if (!has_indices && first > 0)
            words_add(units, "%s:%u", name, i);
    }
}

GPtrArray *placeholders_read_units(const char *detail)
{
    GPtrArray *units = words_new();
    g_autoptr(GString) typed = g_string_new(detail);
    g_string_replace(typed, ":(null)", "", 0);
    g_autoptr(GPtrArray) resources = words_split(typed->str, ")");
    for (guint i = 0; i < resources->len; i++) {
        char *list = strchr(resources->pdata[i], '(');
        if (!list)
            continue;
        /* Resources without devices have no list, and may stand before this one. */
        *list = '\0';
        const char *comma = strrchr(resources->pdata[i], ',');
        const char *resource = comma ? comma + 1 : resources->pdata[i];
        g_autofree char *name = g_strndup(resource, strcspn(resource, ":"));
        add_units(units, name, list + 1);
    }
    return units;
}

NodeJob *placeholders_add_job(GPtrArray *jobs, const char *number, const char *detail)
{
    NodeJob *job = g_new(NodeJob, 1);
    *job = (NodeJob){.number = g_strdup(number),
                     .id = g_strdup(number),
                     .is_running = TRUE,
                     .units = placeholders_read_units(detail)};
    g_ptr_array_add(jobs, job);
    return job;
}

/* Slurm wraps a number that may be unset in an object. */
static gint64 read_number(const json_t *record, const char *key)
{
    const json_t *value = json_object_get(record, key);
    if (json_is_object(value))
        value = json_object_get(value, "number");
    return (gint64)CLAMP(json_number_value(value), 0, G_MAXUINT32);
}

static const char *detail_on(const json_t *record, const char *node)
{
    const json_t *nodes = json_object_get(json_object_get(record, "job_resources"), "nodes");
    g_autoptr(GPtrArray) names = words_new();
    guint place = 0;
    hostlist_expand(object_text(nodes, "list"), NODES_MAX, names, NULL);
    if (!g_ptr_array_find_with_equal_func(names, node, g_str_equal, &place))
        return "";
    const char *detail =
        json_string_value(json_array_get(json_object_get(record, "gres_detail"), place));
    return detail ? detail : "";
}

static void add_record(GPtrArray *jobs, const json_t *record, const char *node)
{
    g_autofree char *number = g_strdup_printf("%u", (guint)read_number(record, "job_id"));
    NodeJob *job = placeholders_add_job(jobs, number, detail_on(record, node));
    job->is_placeholder = g_str_equal(object_text(record, "partition"), PLACEHOLDER) &&
                          g_str_equal(object_text(record, "name"), PLACEHOLDER);
    job->is_running = (object_lists(record, "job_state", "RUNNING") ||
                       object_lists(record, "job_state", "SUSPENDED")) &&
                      !object_lists(record, "job_state", "COMPLETING");
    job->may_requeue = object_flag(record, "requeue") && object_flag(record, "batch_flag");
    if (!read_number(record, "array_job_id"))
        return;
    g_free(job->id);
    job->id = g_strdup_printf("%u_%u", (guint)read_number(record, "array_job_id"),
                              (guint)read_number(record, "array_task_id"));
}

json_t *placeholders_ask_records(char **env, const char *const *argv, GError **error)
{
    g_autofree char *printed = slurm_command_text(env, argv, TIMEOUT, error);
    if (!printed)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(printed, -1);
    g_autoptr(json_t) reply = json_loads(valid, JSON_DECODE_INT_AS_REAL, NULL);
    json_t *records = json_object_get(reply, "jobs");
    if (!json_is_array(records)) {
        error_set(error, "squeue does not list the jobs as JSON");
        return NULL;
    }
    return json_incref(records);
}

/* STATES is an option of squeue's, or NULL. */
static GPtrArray *list_jobs(char **env, const char *node, const char *states, GError **error)
{
    g_autoptr(json_t) records = placeholders_ask_records(
        env, WORDS("squeue", "--all", "--json=v0.0.42", "--nodelist", node, states), error);
    if (!records)
        return NULL;
    GPtrArray *jobs = placeholders_new_jobs();
    for (size_t i = 0; i < json_array_size(records); i++)
        add_record(jobs, json_array_get(records, i), node);
    return jobs;
}

GPtrArray *placeholders_list_jobs(char **env, const char *node, GError **error)
{
    return list_jobs(env, node, NULL, error);
}

GPtrArray *placeholders_list_failed_jobs(char **env, const char *node, GError **error)
{
    return list_jobs(env, node, "--states=FAILED", error);
}

guint placeholders_count_free_cores(char **env, const char *node)
{
    /* This prints the cores that are allocated, idle, otherwise unavailable, and in all. */
    g_autofree char *printed = slurm_command_text(
        env, WORDS("sinfo", "-ahN", "--format=%C", "--nodes", node), TIMEOUT, NULL);
    const char *total = printed ? strrchr(printed, '/') : NULL;
    return total ? MAX(text_number(total + 1) - text_number(printed), 0) : 0;
}

static char *reservation_of(const char *prefix, const char *node)
{
    return g_strconcat(prefix, PLACEHOLDER "-", node, NULL);
}

/* Only a reservation for maintenance may overlap any other, and keeps the jobs of bookings out. */
gboolean placeholders_reserve(char **env, const char *node, GError **error)
{
    g_autofree char *name = reservation_of("ReservationName=", node);
    g_autofree char *nodes = g_strconcat("Nodes=", node, NULL);
    return slurm_command_run(env,
                             WORDS("scontrol", "create", "reservation", name, nodes, "Users=root",
                                   "StartTime=now", "Duration=5", "Flags=MAINT,IGNORE_JOBS"),
                             TIMEOUT, error);
}

gboolean placeholders_start(char **env, const char *node, const char *gres, GError **error)
{
    g_auto(GStrv) own = g_environ_setenv(g_strdupv(env), "TARN_NO_CHECK", "1", TRUE);
    g_autofree char *reservation = reservation_of("", node);
    return slurm_command_run(own,
                             WORDS("salloc", "--no-shell", "--immediate=10", "--quiet",
                                   "--job-name", PLACEHOLDER, "--partition", PLACEHOLDER,
                                   "--reservation", reservation, "--nodelist", node, "--gres", gres,
                                   "--ntasks=1", "--mem=1M", "--time=UNLIMITED", "--priority=TOP",
                                   "--chdir=/"),
                             2 * TIMEOUT, error);
}

gboolean placeholders_keep(char **env, const char *number, GError **error)
{
    g_autofree char *which = g_strconcat("JobId=", number, NULL);
    return slurm_command_run(env, WORDS("scontrol", "update", which, "ReservationName="), TIMEOUT,
                             error);
}

void placeholders_end_reservation(char **env, const char *node)
{
    g_autofree char *name = reservation_of("", node);
    g_autofree char *which = reservation_of("ReservationName=", node);
    slurm_command_run(
        env, WORDS("scancel", "--quiet", "--partition", PLACEHOLDER, "--reservation", name),
        TIMEOUT, NULL);
    slurm_command_run(env, WORDS("scontrol", "delete", which), TIMEOUT, NULL);
}

void placeholders_evict(char **env, const NodeJob *job)
{
    if (job->may_requeue)
        slurm_command_run(env, WORDS("scontrol", "requeue", job->id), TIMEOUT, NULL);
    else if (job->is_running)
        slurm_command_run(env, WORDS("scancel", job->id), TIMEOUT, NULL);
}
