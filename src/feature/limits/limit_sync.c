#include "feature/limits/limit_sync.h"

#include "feature/limits/disabled_entries.h"
#include "feature/limits/limit_plan.h"
#include "feature/limits/limit_table.h"
#include "lib/base/text.h"
#include "lib/site/job_limits.h"
#include "lib/slurm/accounting.h"
#include "lib/slurm/crontabs.h"
#include "lib/slurm/job_holdings.h"
#include "lib/slurm/limit_settings.h"

#include <unistd.h>

/* This file exists while Slurm may hold a limit of this module's. Its "associations" are the keys
 * of those that have one, and "type_caps" is what waiting jobs were last made to respect. */
#define RECORD_FILE "limits.json"
#define RECORD_FORMAT 1
#define UNFINISHED_FILE STATE_RUN "/limits-unfinished"

typedef struct {
    const Instance *instance;
    const Site *site;
    const UserDirectory *user_directory;
    char **env;
    json_t *record;
    gboolean has_leftovers; /* Slurm has a QOS, or gives access to one, that the plan lacks. */
    gboolean has_changed;
} Sync;

static gboolean save_record(const Sync *sync, GError **error)
{
    g_autofree char *path = instance_path(sync->instance, RECORD_FILE);
    return files_save_json(path, RECORD_FORMAT, sync->record, error);
}

/* A job may be arriving with a QOS that the filter gave it a moment ago, so until the filter has
 * the new table, no association loses its access to one. */
static void keep_access(Sync *sync, json_t *wanted, const json_t *present)
{
    const char *key = NULL;
    json_t *settings = NULL;
    json_object_foreach (wanted, key, settings) {
        g_autoptr(GPtrArray) names = words_split(object_text(settings, "QOS"), ",");
        g_autoptr(GPtrArray) had =
            words_split(object_text(json_object_get(present, key), "QOS"), ",");
        guint count = names->len;
        for (const char *const *name = words_of(had); *name; name++)
            if (!words_contain(names, *name))
                words_add(names, "%s", *name);
        if (names->len == count)
            continue;
        words_sort(names);
        g_autofree char *list = words_join(names, ",");
        json_object_set_new(settings, "QOS", json_string(list));
        sync->has_leftovers = TRUE;
    }
}

/* Returns the names of tarn's QOS among PRESENT that neither PLAN nor any of JOBS has. */
static GPtrArray *list_unused_qos(json_t *present, const json_t *plan, const json_t *jobs)
{
    g_autoptr(json_t) used = json_copy(json_object_get(plan, "qos"));
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_object_set_new(used, object_text(json_array_get(jobs, i), "qos"), json_true());
    GPtrArray *names = words_new();
    const char *name = NULL;
    json_t *settings = NULL;
    json_object_foreach (present, name, settings)
        if (g_str_has_prefix(name, LIMIT_QOS_PREFIX) && !json_object_get(used, name))
            words_add(names, "%s", name);
    return names;
}

/* Returns the settings of PLAN's associations, and empty ones for those that were limited before.
 * It first records them all. */
static json_t *list_associations(const Sync *sync, const json_t *plan, GError **error)
{
    g_autoptr(json_t) wanted = json_deep_copy(json_object_get(plan, "associations"));
    json_t *known = object_child(sync->record, "associations");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (wanted, key, value)
        json_object_set_new(known, key, json_true());
    json_object_foreach (known, key, value)
        object_child(wanted, key);
    return save_record(sync, error) ? g_steal_pointer(&wanted) : NULL;
}

/* Gives Slurm and the filter what PLAN says. Only with REMOVES does a QOS go. */
static gboolean apply(Sync *sync, const json_t *plan, const json_t *jobs, gboolean removes,
                      GError **error)
{
    g_autoptr(json_t) qos = limit_settings_of_qos(sync->env, error);
    if (!qos)
        return FALSE;
    g_autoptr(json_t) present = limit_settings_of_associations(sync->env, error);
    if (!present)
        return FALSE;
    g_autoptr(json_t) wanted = list_associations(sync, plan, error);
    if (!wanted)
        return FALSE;
    if (!removes)
        keep_access(sync, wanted, present);
    g_autoptr(GString) commands = g_string_new(NULL);
    limit_settings_change_qos(commands, qos, json_object_get(plan, "qos"));
    limit_settings_change_associations(commands, present, wanted);
    g_autoptr(GPtrArray) unused = list_unused_qos(qos, plan, jobs);
    sync->has_leftovers |= unused->len > 0;
    for (guint i = 0; removes && i < unused->len; i++)
        g_string_append_printf(commands, "delete qos where Name=%s\n", words_of(unused)[i]);
    sync->has_changed |= commands->len > 0;
    if (!accounting_apply(sync->env, commands->str, error))
        return FALSE;
    return limit_table_give_to_controller(sync->instance, sync->user_directory,
                                          json_object_get(plan, "table"), error);
}

/* Returns the caps on types in TABLE and in the site file, in a form that can be compared. */
static json_t *list_type_caps(const Site *site, json_t *table)
{
    json_t *caps = json_object();
    for (guint i = 0; i < site->user_type_caps->len; i++)
        object_append(caps, "", json_string(g_array_index(site->user_type_caps, TypeCap, i).type));
    for (guint i = 0; i < site->project_type_caps->len; i++)
        object_append(caps, "",
                      json_string(g_array_index(site->project_type_caps, TypeCap, i).type));
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach (table, key, entry) {
        json_t *types = json_object_get(json_object_get(entry, "common"), "types");
        if (json_object_size(types))
            json_object_set(caps, key, types);
        types = json_object_get(json_object_get(entry, "owned"), "types");
        if (json_object_size(types))
            object_append(caps, " owned", json_pack("[sO]", key, types));
    }
    return caps;
}

/* Returns the settings that bring JOB into line with TABLE, with a newline between
 * them, or NULL if it needs none. */
static char *choose_update(const Site *site, const json_t *table, const json_t *job,
                           gboolean has_new_type_caps)
{
    const json_t *entry =
        limit_table_find(table, object_text(job, "user"), object_text(job, "account"));
    const json_t *licenses = json_object_get(job, "licenses");
    const char *qos = limit_plan_qos_of(table, job);
    gboolean had_parts = object_number(licenses, SITE_GPU_PARTS_LICENSE) > 0;
    gboolean had_member_parts = object_number(licenses, SITE_MEMBER_PARTS_LICENSE) > 0;
    gboolean has_gpus = object_number(job, "parts") && !g_str_equal(qos, SITE_PREEMPTIBLE);
    gboolean needs_parts = has_gpus && bounds_is_capped(job) && entry &&
                           (object_flag(entry, "counts_project") || site_has_slices(site));
    gboolean needs_member_parts = has_gpus && object_flag(entry, "counts_member");
    g_autoptr(GPtrArray) settings = words_new();
    if ((needs_parts && !had_parts) || (needs_member_parts && !had_member_parts))
        g_ptr_array_add(settings,
                        job_holdings_licenses(job, needs_parts || had_parts, needs_member_parts));
    if (has_new_type_caps && has_gpus)
        job_holdings_add_node_lists(settings, job);
    if (!settings->len && g_str_equal(qos, object_text(job, "qos")))
        return NULL;
    words_add(settings, "QOS=%s", qos);
    return words_join(settings, "\n");
}

/* Returns TRUE if any job needed a change. */
static gboolean move_waiting_jobs(const Sync *sync, json_t *table, const json_t *jobs)
{
    json_t *caps = list_type_caps(sync->site, table);
    const json_t *earlier = json_object_get(sync->record, "type_caps");
    gboolean are_caps_new = earlier ? !json_equal(caps, earlier) : json_object_size(caps) > 0;
    json_object_set_new(sync->record, "type_caps", caps);
    g_autoptr(json_t) batches = json_object();
    g_autoptr(GPtrArray) outdated = words_new();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        g_autofree char *update = choose_update(sync->site, table, job, are_caps_new);
        if (update)
            words_add(outdated, "%s", object_text(job, "number"));
        if (update && object_flag(job, "waits"))
            object_append(batches, update, json_string(object_text(job, "number")));
    }
    const char *update = NULL;
    json_t *batch = NULL;
    json_object_foreach (batches, update, batch) {
        g_autoptr(GPtrArray) numbers = words_new();
        g_autoptr(GPtrArray) settings = words_split(update, "\n");
        object_to_words(batch, numbers);
        job_holdings_update(sync->env, numbers, words_of(settings));
    }
    g_autoptr(json_t) disabled = json_object();
    crontabs_renew(sync->env, outdated, disabled);
    disabled_entries_mail(sync->instance, disabled);
    return outdated->len > 0;
}

/* The scheduler does not notice a change of limits for up to ten seconds, but it runs after any
 * change of a job, even one that changes nothing. */
static void wake_scheduler(const Sync *sync, const json_t *jobs)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!object_flag(job, "waits") ||
            !text_matches(object_text(job, "reason"), "^(Assoc|QOS|Max)"))
            continue;
        g_autoptr(GPtrArray) numbers = words_split(object_text(job, "number"), " ");
        g_autofree char *qos = g_strconcat("QOS=", object_text(job, "qos"), NULL);
        job_holdings_update(sync->env, numbers, WORDS(qos));
        return;
    }
}

static gboolean has_limits(const Site *site, const UserDirectory *user_directory)
{
    return user_directory->limits->len || site->user_type_caps->len || site->project_type_caps->len;
}

static gboolean finish(const Sync *sync, const json_t *plan, GError **error)
{
    json_t *known = json_object();
    const char *key = NULL;
    json_t *settings = NULL;
    json_object_foreach (json_object_get(plan, "associations"), key, settings)
        json_object_set_new(known, key, json_true());
    json_object_set_new(sync->record, "associations", known);
    if (!save_record(sync, error))
        return FALSE;
    if (object_flag(plan, "is_passing"))
        return TRUE;
    g_autofree char *record = instance_path(sync->instance, RECORD_FILE);
    g_autofree char *mark = instance_path(sync->instance, UNFINISHED_FILE);
    if (!has_limits(sync->site, sync->user_directory))
        unlink(record);
    unlink(mark);
    return TRUE;
}

/* The queue is read again once the filter has the new table, since no job comes under the old one
 * after that. */
static gboolean run(Sync *sync, GError **error)
{
    g_autoptr(json_t) earlier = job_holdings_list(sync->env, error);
    if (!earlier)
        return FALSE;
    g_autoptr(json_t) first = limit_plan_make(sync->site, sync->user_directory, earlier);
    if (!apply(sync, first, earlier, FALSE, error))
        return FALSE;
    g_autoptr(json_t) jobs = job_holdings_list(sync->env, error);
    if (jobs && move_waiting_jobs(sync, json_object_get(first, "table"), jobs)) {
        json_decref(jobs);
        jobs = job_holdings_list(sync->env, error);
    }
    if (!jobs)
        return FALSE;
    g_autoptr(json_t) plan = limit_plan_make(sync->site, sync->user_directory, jobs);
    if ((sync->has_leftovers || !json_equal(plan, first)) && !apply(sync, plan, jobs, TRUE, error))
        return FALSE;
    if (sync->has_changed)
        wake_scheduler(sync, jobs);
    return finish(sync, plan, error);
}

gboolean limit_sync_enforce(const Instance *instance, const Site *site,
                            const UserDirectory *user_directory, GError **error)
{
    g_autofree char *path = instance_path(instance, RECORD_FILE);
    g_autofree char *mark = instance_path(instance, UNFINISHED_FILE);
    g_autoptr(json_t) stored = files_load_json(path, RECORD_FORMAT, NULL);
    if (!stored && !has_limits(site, user_directory)) {
        unlink(mark);
        return TRUE;
    }
    if (!files_write(mark, "", 0644, error))
        return FALSE;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) record = stored ? json_incref(stored) : json_object();
    return run(&(Sync){instance, site, user_directory, env, record, FALSE, FALSE}, error);
}

gboolean limit_sync_is_unfinished(const Instance *instance)
{
    return instance_has(instance, UNFINISHED_FILE);
}
