#include "feature/accounts/user_sync.h"

#include "feature/egress/proxy_rules.h"
#include "feature/leaving/handovers.h"
#include "feature/limits/disabled_entries.h"
#include "feature/limits/limit_sync.h"
#include "feature/limits/limit_table.h"
#include "feature/purge/purge_run.h"
#include "feature/storage/homes.h"
#include "feature/storage/quota.h"
#include "feature/storage/renamed_dirs.h"
#include "feature/usage/budgets.h"
#include "lib/base/process.h"
#include "lib/base/words.h"
#include "lib/render/render.h"
#include "lib/render/storage_paths.h"
#include "lib/rpc/client.h"
#include "lib/slurm/associations.h"
#include "lib/state/previous_site.h"
#include "lib/state/user_directory_file.h"
#include "lib/users/login_shells.h"
#include "lib/users/sudoers.h"
#include "lib/users/unix_accounts.h"
#include "lib/users/user_directory_json.h"
#include "lib/users/user_directory_vet.h"
#include "lib/users/userdb.h"

#include <string.h>
#include <unistd.h>

#define RESTORED_FILE "restored.json"
#define RESTORED_FORMAT 1
#define LEAVERS_FILE "run/leavers"
#define JOBS_PER_MAIL 200

gboolean user_sync_expect_restore(const Instance *instance, gint64 made, gboolean is_whole,
                                  GError **error)
{
    g_autofree char *path = instance_path(instance, RESTORED_FILE);
    g_autoptr(json_t) record = json_pack("{sI sb}", "made", (json_int_t)made, "whole", is_whole);
    return files_save_json(path, RESTORED_FORMAT, record, error);
}

static gboolean report_restore(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, RESTORED_FILE);
    json_t *record = files_load_json(path, RESTORED_FORMAT, NULL);
    if (!record)
        return TRUE;
    g_autoptr(json_t) reply = rpc_accountd(instance, "restored", record, error);
    if (!reply)
        return FALSE;
    unlink(path);
    return TRUE;
}

/* Returns a new user directory. A real update and its preview differ only in whether accountd keeps
 * its transaction. */
static UserDirectory *build_user_directory(const Instance *instance, const Site *site,
                                           const UserDirectory *previous, gboolean is_preview,
                                           json_t **rows, GError **error)
{
    json_t *projects = json_array();
    for (guint i = 0; i < site->projects->len; i++) {
        const Project *project = site->projects->pdata[i];
        json_array_append_new(projects,
                              json_pack("{ss si ss* ss* ss* ss*}", "name", project->name, "share",
                                        project->share, "renamed_from", project->renamed_from,
                                        "title", project->title, "description",
                                        project->description, "requests", project->requests));
    }
    g_autoptr(Site) in_force = instance_load_site(instance, NULL);
    gboolean is_change = !in_force || !g_str_equal(in_force->text, site->text);
    gboolean is_rollback = !is_change || previous_site_is(instance, site);
    const GPtrArray *adopted = instance->machine->people;
    *rows = rpc_accountd(instance, "user directory",
                         json_pack("{so so sb sb sb}", "projects", projects, "adopted",
                                   adopted_user_list_to_json(adopted), "is_change", is_change,
                                   "is_rollback", is_rollback, "dry_run", is_preview),
                         error);
    if (!*rows)
        return NULL;
    return user_directory_vet(*rows, site, adopted, previous);
}

UserDirectory *user_sync_rebuild(const Instance *instance, const Site *site, GPtrArray *notes,
                                 GError **error)
{
    if (!report_restore(instance, error))
        return NULL;
    g_autoptr(UserDirectory) previous = user_directory_load(instance, error);
    if (!previous)
        return NULL;
    g_autoptr(json_t) rows = NULL;
    g_autoptr(UserDirectory) user_directory =
        build_user_directory(instance, site, previous, FALSE, &rows, error);
    if (!user_directory)
        return NULL;
    handovers_start_if_due(instance, rows);
    object_to_words(json_object_get(rows, "notes"), notes);
    words_extend(notes, words_of(user_directory->refused));
    if (instance_has(instance, STATE_USER_DIRECTORY) &&
        user_directory_equal(user_directory, previous))
        return g_steal_pointer(&user_directory);
    if (!user_directory_save(instance, user_directory, error))
        return NULL;
    return g_steal_pointer(&user_directory);
}

UserSyncPreview *user_sync_preview_new(void)
{
    UserSyncPreview *preview = g_new(UserSyncPreview, 1);
    *preview =
        (UserSyncPreview){.changes = words_new(), .obstacles = words_new(), .removed = words_new()};
    return preview;
}

void user_sync_preview_free(UserSyncPreview *preview)
{
    user_directory_free(preview->before);
    user_directory_free(preview->after);
    g_ptr_array_unref(preview->changes);
    g_ptr_array_unref(preview->obstacles);
    g_ptr_array_unref(preview->removed);
    g_free(preview);
}

UserSyncPreview *user_sync_preview(const Instance *instance, const Site *site, GError **error)
{
    g_autoptr(UserSyncPreview) preview = user_sync_preview_new();
    preview->before = user_directory_load(instance, error);
    if (!preview->before)
        return NULL;
    g_autoptr(json_t) rows = NULL;
    preview->after = build_user_directory(instance, site, preview->before, TRUE, &rows, error);
    if (!preview->after)
        return NULL;
    const json_t *report = json_object_get(rows, "report");
    object_to_words(json_object_get(report, "changes"), preview->changes);
    object_to_words(json_object_get(report, "obstacles"), preview->obstacles);
    object_to_words(json_object_get(report, "removed"), preview->removed);
    return g_steal_pointer(&preview);
}

static void kill_disabled_users(const Instance *instance, const UserDirectory *user_directory,
                                GPtrArray *notes)
{
    g_autoptr(GHashTable) active = process_list_users();
    const GPtrArray *people = user_directory_people(user_directory);
    for (guint i = 0; i < people->len; i++) {
        const Person *person = people->pdata[i];
        const char *name = person->name;
        uid_t uid = person->uid;
        if (!person->is_disabled || uid < ACCOUNTS_FIRST_ID ||
            !g_hash_table_contains(active, GUINT_TO_POINTER(uid)) || !accounts_is_called(uid, name))
            continue;
        if (sudoers_is_administrator(name))
            words_add(notes, "%s is a sudoer on %s, so their logins there go on", name,
                      instance->machine->name);
        else
            process_kill_user(uid);
    }
}

gboolean user_sync_publish(const Instance *instance, const Site *site,
                           const UserDirectory *user_directory, GPtrArray *notes, GError **error)
{
    g_autofree char *places = render_places(site, user_directory);
    g_autofree char *path = instance_path(instance, RENDER_PLACES);
    if (!files_update(path, places, 0644, NULL, error))
        return FALSE;
    if (!userdb_publish(user_directory, site, error))
        return FALSE;
    login_shells_set_local(user_directory, notes);
    if (!proxy_publish(instance, site, user_directory, error))
        return FALSE;
    kill_disabled_users(instance, user_directory, notes);
    return limit_table_publish_rules(instance, user_directory->limits, error);
}

void user_sync_follow_shells(const Site *site, const UserDirectory *user_directory,
                             GPtrArray *notes)
{
    g_autoptr(GPtrArray) chosen = login_shells_chosen(user_directory);
    if (!chosen->len)
        return;
    g_autoptr(GError) error = NULL;
    if (!userdb_publish(user_directory, site, &error))
        words_add(notes, "people's shells may be out of date: %s", error->message);
    login_shells_set_local(user_directory, notes);
}

static json_t *wanted_associations(const Site *site, const UserDirectory *user_directory)
{
    json_t *accounts = json_object();
    json_t *users = json_object();
    json_t *barred = json_object();
    const GPtrArray *projects = user_directory_projects(user_directory);
    for (guint i = 0; i < projects->len; i++) {
        const DirectoryProject *project = projects->pdata[i];
        json_object_set_new(accounts, project->name, json_integer(project->share));
    }
    const GPtrArray *people = user_directory_people(user_directory);
    for (guint i = 0; i < people->len; i++) {
        const Person *person = people->pdata[i];
        json_t *own = json_array();
        for (guint j = 0; j < person->projects->len && !person->is_disabled; j++)
            if (user_directory_is_open(user_directory, person->projects->pdata[j]))
                json_array_append_new(own, json_string(person->projects->pdata[j]));
        json_object_set_new(users, person->name, own);
        if (person->is_disabled)
            json_object_set_new(barred, person->name, json_true());
    }
    return json_pack("{ss so so so so}", "qos", render_account_qos(site), "accounts", accounts,
                     "users", users, "barred", barred, "renames",
                     user_directory_renames_to_json(user_directory));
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
        rpc_accountd(instance, "job cancelled", json_pack("{so}", "lists", lists), error);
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

static gboolean update_accounting(const Instance *instance, const Site *site,
                                  const UserDirectory *user_directory, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) wanted = wanted_associations(site, user_directory);
    g_autofree char *mark = instance_path(instance, LEAVERS_FILE);
    if (!files_write(mark, "", 0644, error))
        return FALSE;
    g_autoptr(json_t) outcome = update_associations(instance, env, wanted, error);
    if (!outcome)
        return FALSE;
    /* A renamed project's new account gets its limits before it gets the waiting jobs. */
    if (!limit_sync_enforce(instance, site, user_directory, error))
        return FALSE;
    if (!budgets_enforce(instance, site, user_directory, error))
        return FALSE;
    g_autoptr(json_t) disabled = json_object();
    if (!associations_follow_renames(env, wanted, outcome, disabled, error))
        return FALSE;
    disabled_entries_mail(instance, disabled);
    if (json_object_get(outcome, "to_move")) {
        json_decref(outcome);
        outcome = update_associations(instance, env, wanted, error);
    }
    if (outcome && !object_flag(outcome, "unfinished"))
        unlink(mark);
    return outcome != NULL;
}

typedef struct {
    StorageContext storage;
    GPtrArray *notes;
} StorageUpdate;

static gpointer update_storage(gpointer data)
{
    const StorageUpdate *update = data;
    g_autoptr(GError) error = NULL;
    renamed_dirs_move_directories(&update->storage, update->notes);
    homes_update(&update->storage, update->notes);
    if (!quota_apply(&update->storage, FALSE, update->notes, &error))
        words_add(update->notes, "quotas are not set: %s", error->message);
    purge_run_note_objections(&update->storage);
    return NULL;
}

/* The two updates run in parallel, since one waits for the file server and the other for Slurm's
 * database. */
gboolean user_sync_provision(const Instance *instance, const Site *site,
                             const UserDirectory *user_directory, GPtrArray *notes, GError **error)
{
    StorageUpdate update = {{site, instance->machine, user_directory}, notes};
    GThread *thread = g_thread_new("homes", update_storage, &update);
    gboolean is_accounted = update_accounting(instance, site, user_directory, error);
    g_thread_join(thread);
    return is_accounted;
}

gboolean user_sync_has_leavers(const Instance *instance)
{
    return instance_has(instance, LEAVERS_FILE);
}
