#include "cluster/population.h"

#include "base/process.h"
#include "base/words.h"
#include "cluster/budgets.h"
#include "cluster/gatecall.h"
#include "cluster/previous_site.h"
#include "cluster/proxy.h"
#include "cluster/purging.h"
#include "people/accounts.h"
#include "people/sudoers.h"
#include "people/userdb.h"
#include "render/places.h"
#include "render/render.h"
#include "slurm/associations.h"
#include "storage/homes.h"
#include "storage/quota.h"
#include "storage/renames.h"

#include <string.h>
#include <unistd.h>

#define RESTORED_FILE "restored.json"
#define RESTORED_FORMAT 1
#define LEAVERS_FILE "run/leavers"
#define JOBS_PER_MAIL 200

json_t *population_load(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, TARGET_CENSUS);
    return access(path, F_OK) == 0 ? files_load_json(path, CENSUS_FORMAT, error) : json_object();
}

gboolean population_save(const Instance *instance, const json_t *census, GError **error)
{
    g_autofree char *path = instance_path(instance, TARGET_CENSUS);
    g_autofree char *text = json_dumps(census, JSON_COMPACT);
    return !text || files_store(path, text, strlen(text), 0600, error);
}

gboolean population_expect_restore(const Instance *instance, gint64 made, gboolean is_whole,
                                   GError **error)
{
    g_autofree char *path = instance_path(instance, RESTORED_FILE);
    g_autoptr(json_t) record = json_pack("{sI sb}", "made", (json_int_t)made, "whole", is_whole);
    return files_save_json(path, RESTORED_FORMAT, record, error);
}

static gboolean tell_of_restore(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, RESTORED_FILE);
    json_t *record = files_load_json(path, RESTORED_FORMAT, NULL);
    g_autoptr(json_t) reply = record ? gatecall(instance, "restored", record, error) : NULL;
    if (reply)
        unlink(path);
    return reply || !record;
}

/* A real count and its preview differ only in whether the gate keeps its transaction. */
static json_t *count(const Instance *instance, const Site *site, const json_t *previous,
                     gboolean is_preview, json_t **rows, GError **error)
{
    json_t *projects = json_array();
    for (guint i = 0; i < site->projects->len; i++) {
        const Project *project = site->projects->pdata[i];
        json_array_append_new(projects,
                              json_pack("{ss si ss*}", "name", project->name, "share",
                                        project->share, "renamed_from", project->renamed_from));
    }
    g_autoptr(Site) in_force = instance_load_site(instance, NULL);
    gboolean is_change = !in_force || !g_str_equal(in_force->text, site->text);
    gboolean is_rollback = !is_change || previous_site_is(instance, site);
    const GPtrArray *adopted = instance->target->people;
    *rows = gatecall(instance, "census",
                     json_pack("{so so sb sb sb}", "projects", projects, "adopted",
                               person_list_to_json(adopted), "is_change", is_change, "is_rollback",
                               is_rollback, "dry_run", is_preview),
                     error);
    return *rows ? census_vet(*rows, site, adopted, previous) : NULL;
}

json_t *population_count(const Instance *instance, const Site *site, GPtrArray *notes,
                         GError **error)
{
    if (!tell_of_restore(instance, error))
        return NULL;
    g_autoptr(json_t) previous = population_load(instance, error);
    g_autoptr(json_t) rows = NULL;
    g_autoptr(json_t) census =
        previous ? count(instance, site, previous, FALSE, &rows, error) : NULL;
    if (!census)
        return NULL;
    object_to_words(json_object_get(rows, "notes"), notes);
    object_to_words(json_object_get(census, "refused"), notes);
    return json_equal(census, previous) || population_save(instance, census, error)
               ? g_steal_pointer(&census)
               : NULL;
}

json_t *population_preview(const Instance *instance, const Site *site, GError **error)
{
    g_autoptr(json_t) previous = population_load(instance, error);
    g_autoptr(json_t) rows = NULL;
    json_t *census = previous ? count(instance, site, previous, TRUE, &rows, error) : NULL;
    if (!census)
        return NULL;
    json_t *preview = json_pack("{sO so}", "before", previous, "after", census);
    json_object_update(preview, json_object_get(rows, "report"));
    return preview;
}

static void evict(const Instance *instance, const json_t *census, GPtrArray *notes)
{
    g_autoptr(GHashTable) active = process_list_users();
    const char *name = NULL;
    json_t *person = NULL;
    json_object_foreach (census_people(census), name, person) {
        uid_t uid = object_number(person, "uid");
        if (!object_flag(person, "disabled") || uid < ACCOUNTS_FIRST_ID ||
            !g_hash_table_contains(active, GUINT_TO_POINTER(uid)) || !accounts_is_called(uid, name))
            continue;
        if (sudoers_is_administrator(name))
            words_add(notes, "%s is a sudoer on %s, so their logins there go on", name,
                      instance->target->name);
        else
            process_kill_user(uid);
    }
}

gboolean population_publish(const Instance *instance, const Site *site, const json_t *census,
                            GPtrArray *notes, GError **error)
{
    g_autofree char *places = render_places(site, census);
    g_autofree char *path = instance_path(instance, RENDER_PLACES);
    if (!files_update(path, places, 0644, NULL, error) || !userdb_publish(census, site, error) ||
        !proxy_publish(instance, site, census, error))
        return FALSE;
    evict(instance, census, notes);
    return TRUE;
}

static json_t *wanted_associations(const Site *site, const json_t *census)
{
    json_t *accounts = json_object();
    json_t *users = json_object();
    json_t *barred = json_object();
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (census_projects(census), name, entry)
        json_object_set(accounts, name, json_object_get(entry, "share"));
    json_object_foreach (census_people(census), name, entry) {
        json_t *own = json_array();
        const json_t *projects = json_object_get(entry, "projects");
        for (size_t i = 0; i < json_array_size(projects) && !object_flag(entry, "disabled"); i++)
            if (object_flag(census_project(census, json_string_value(json_array_get(projects, i))),
                            "open"))
                json_array_append(own, json_array_get(projects, i));
        json_object_set_new(users, name, own);
        if (object_flag(entry, "disabled"))
            json_object_set_new(barred, name, json_true());
    }
    return json_pack("{ss so so so sO*}", "qos", render_account_qos(site), "accounts", accounts,
                     "users", users, "barred", barred, "renames", census_renames(census));
}

static gboolean mail_cancelled(const Instance *instance, json_t *cancelled, GError **error)
{
    if (!json_object_size(cancelled))
        return TRUE;
    json_t *lists = json_object();
    const char *user = NULL;
    json_t *jobs = NULL;
    json_object_foreach (cancelled, user, jobs) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (size_t i = 0; i < MIN(json_array_size(jobs), JOBS_PER_MAIL); i++)
            g_string_append_printf(list, "  %s, in %s\n",
                                   object_text(json_array_get(jobs, i), "id"),
                                   object_text(json_array_get(jobs, i), "account"));
        if (json_array_size(jobs) > JOBS_PER_MAIL)
            g_string_append_printf(list, "  and %zu more\n", json_array_size(jobs) - JOBS_PER_MAIL);
        json_object_set_new(lists, user, json_string(list->str));
    }
    g_autoptr(json_t) reply =
        gatecall(instance, "job cancelled", json_pack("{so}", "lists", lists), error);
    return reply != NULL;
}

static json_t *update_associations(const Instance *instance, char **env, const json_t *wanted,
                                   GError **error)
{
    g_autoptr(json_t) outcome = json_object();
    if (!associations_reconcile(env, wanted, outcome, error))
        return NULL;
    if (!mail_cancelled(instance, json_object_get(outcome, "cancelled"), error))
        return NULL;
    return g_steal_pointer(&outcome);
}

static gboolean account(const Instance *instance, const Site *site, const json_t *census,
                        GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) wanted = wanted_associations(site, census);
    g_autofree char *mark = instance_path(instance, LEAVERS_FILE);
    if (!files_write(mark, "", 0644, error))
        return FALSE;
    g_autoptr(json_t) outcome = update_associations(instance, env, wanted, error);
    /* A renamed project's new account gets its budget before it gets the waiting jobs. */
    if (!outcome || !budgets_enforce(instance, site, census, error))
        return FALSE;
    if (!associations_follow_renames(env, wanted, outcome, error))
        return FALSE;
    if (json_object_get(outcome, "to_move")) {
        json_decref(outcome);
        outcome = update_associations(instance, env, wanted, error);
    }
    if (outcome && !object_flag(outcome, "unfinished"))
        unlink(mark);
    return outcome != NULL;
}

typedef struct {
    Estate estate;
    GPtrArray *notes;
} Housing;

static gpointer house(gpointer data)
{
    const Housing *housing = data;
    g_autoptr(GError) error = NULL;
    renames_move_directories(&housing->estate, housing->notes);
    homes_update(&housing->estate, housing->notes);
    if (!quota_apply(&housing->estate, FALSE, housing->notes, &error))
        words_add(housing->notes, "quotas are not set: %s", error->message);
    purging_note_objections(&housing->estate);
    return NULL;
}

/* One waits for the file server, and the other for Slurm's database. */
gboolean population_provide(const Instance *instance, const Site *site, const json_t *census,
                            GPtrArray *notes, GError **error)
{
    Housing housing = {{site, instance->target, census}, notes};
    GThread *thread = g_thread_new("homes", house, &housing);
    gboolean is_accounted = account(instance, site, census, error);
    g_thread_join(thread);
    return is_accounted;
}

gboolean population_has_leavers(const Instance *instance)
{
    return instance_has(instance, LEAVERS_FILE);
}
