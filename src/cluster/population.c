#include "cluster/population.h"

#include "base/process.h"
#include "base/words.h"
#include "cluster/budgets.h"
#include "cluster/gatecall.h"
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

#include <string.h>
#include <unistd.h>

#define RESTORED_FILE "restored.json"
#define RESTORED_FORMAT 1
#define LEAVERS_FILE "run/leavers"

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

json_t *population_count(const Instance *instance, const Site *site, GPtrArray *notes,
                         GError **error)
{
    if (!tell_of_restore(instance, error))
        return NULL;
    g_autoptr(json_t) projects = json_array();
    for (guint i = 0; i < site->projects->len; i++) {
        const Project *project = site->projects->pdata[i];
        json_array_append_new(projects,
                              json_pack("{ss si}", "name", project->name, "share", project->share));
    }
    const GPtrArray *adopted = instance->target->people;
    g_autoptr(json_t) previous = population_load(instance, error);
    g_autoptr(json_t) rows = previous ? gatecall(instance, "census",
                                                 json_pack("{sO so}", "projects", projects,
                                                           "adopted", person_list_to_json(adopted)),
                                                 error)
                                      : NULL;
    if (!rows)
        return NULL;
    g_autoptr(json_t) census = census_vet(rows, site, adopted, previous);
    object_to_words(json_object_get(rows, "notes"), notes);
    object_to_words(json_object_get(census, "refused"), notes);
    return json_equal(census, previous) || population_save(instance, census, error)
               ? g_steal_pointer(&census)
               : NULL;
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
    return json_pack("{ss so so so}", "qos", render_account_qos(site), "accounts", accounts,
                     "users", users, "barred", barred);
}

static gboolean account(const Instance *instance, const Site *site, const json_t *census,
                        GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) wanted = wanted_associations(site, census);
    g_autofree char *mark = instance_path(instance, LEAVERS_FILE);
    gboolean is_done = FALSE;
    if (!files_write(mark, "", 0644, error) ||
        !associations_reconcile(env, wanted, &is_done, error))
        return FALSE;
    if (is_done)
        unlink(mark);
    return budgets_enforce(instance, site, census, error);
}

typedef struct {
    Estate estate;
    GPtrArray *notes;
} Housing;

static gpointer house(gpointer data)
{
    const Housing *housing = data;
    g_autoptr(GError) error = NULL;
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
