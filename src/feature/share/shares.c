#include "feature/share/shares.h"

#include "feature/share/share_tree.h"
#include "feature/storage/owner_workers.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each owner has a record in this directory. Its "shares" are {user, uid, area, top, path, write}.
 * A share is recorded before its first ACL is set, and until its last is gone. */
#define RECORDS "shares"
#define WORK_TIMEOUT 1500
#define LOOK_TIMEOUT 20
#define LOCK_TIMEOUT 60
#define NAME_SHOWN 64

typedef struct {
    const StorageContext *storage;
    const char *name;
    OwnerWorkers *workers;
    json_t *record;
    json_t *shares; /* in the record */
    int lock;
} Owner;

static void owner_clear(Owner *owner)
{
    g_clear_pointer(&owner->workers, owner_workers_free);
    json_decref(owner->record);
    files_close(&owner->lock);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Owner, owner_clear)

/* Keeps SHARE's paths right when the site file has given its area another path. */
static void follow_area(const Site *site, const char *owner, json_t *share)
{
    const StorageArea *area = site_find_area(site, object_text(share, "area"));
    const char *path = object_text(share, "path");
    if (!area || !files_is_within(path, object_text(share, "top")))
        return;
    g_autofree char *top = g_build_filename(area->path, owner, NULL);
    json_object_set_new(share, "path",
                        json_sprintf("%s%s", top, path + strlen(object_text(share, "top"))));
    json_object_set_new(share, "top", json_string(top));
}

static json_t *load_record(const StorageContext *storage, const char *owner, GError **error)
{
    json_t *record =
        storage_context_load(storage->machine, STORAGE_CONTEXT_PRIVATE "/" RECORDS, owner, error);
    const json_t *shares = json_object_get(record, "shares");
    for (size_t i = 0; i < json_array_size(shares); i++)
        follow_area(storage->site, owner, json_array_get(shares, i));
    return record;
}

static gboolean save_record(const Owner *owner, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/" STORAGE_CONTEXT_PRIVATE "/" RECORDS "/%s.json",
                                            owner->storage->machine->root, owner->name);
    if (!json_array_size(owner->shares) && unlink(path) == 0)
        return TRUE;
    return storage_context_save(owner->storage->machine, STORAGE_CONTEXT_PRIVATE "/" RECORDS,
                                owner->name, owner->record, error);
}

static gboolean owner_open(Owner *owner, guint timeout, GError **error)
{
    if (!user_directory_person(owner->storage->user_directory, owner->name))
        return error_fail(error, "only a user of the cluster has directories to share; run this as "
                                 "the directory's owner, without sudo");
    g_autofree char *lock = g_strconcat("shares-", owner->name, NULL);
    owner->lock = storage_context_lock(owner->storage->machine, lock, timeout, error);
    if (owner->lock < 0)
        return FALSE;
    owner->record = load_record(owner->storage, owner->name, error);
    if (!owner->record)
        return FALSE;
    if (!json_is_array(json_object_get(owner->record, "shares")))
        json_object_set_new(owner->record, "shares", json_array());
    owner->shares = json_object_get(owner->record, "shares");
    owner->workers = owner_workers_new(owner->storage->user_directory);
    return TRUE;
}

typedef enum {
    STEP_CHECK,
    STEP_OPEN,
    STEP_CLOSE,
    STEP_GUARD
} Step;

typedef struct {
    Step step;
    ShareTree tree;
    const char *path;
} Work;

static json_t *work_as_owner(gpointer data, GError **error)
{
    Work *work = data;
    gboolean is_done = FALSE;
    if (work->step == STEP_CHECK)
        is_done = share_tree_check(&work->tree, work->path, error);
    else if (work->step == STEP_OPEN)
        is_done = share_tree_open(&work->tree, work->path, error);
    else if (work->step == STEP_CLOSE)
        is_done = share_tree_close(&work->tree, work->path, error);
    else
        is_done = share_tree_guard(&work->tree, error);
    return is_done ? json_pack("{sI}", "foreign", (json_int_t)work->tree.foreign) : NULL;
}

static gboolean agree_on(const json_t *one, const json_t *other, const char *key)
{
    return g_str_equal(object_text(one, key), object_text(other, key));
}

/* Takes STEP for SHARE. Returns the number of files that others own, or -1. */
static gint64 take_step(const Owner *owner, Step step, const json_t *share, GError **error)
{
    g_autoptr(json_t) paths = json_object();
    for (size_t i = 0; i < json_array_size(owner->shares); i++) {
        const json_t *other = json_array_get(owner->shares, i);
        if (agree_on(share, other, "user") && agree_on(share, other, "top"))
            json_object_set(paths, object_text(other, "path"), json_object_get(other, "write"));
    }
    if (step == STEP_CLOSE)
        json_object_del(paths, object_text(share, "path"));
    Work work = {step,
                 {object_text(share, "top"), object_number(share, "uid"), paths, 0},
                 object_text(share, "path")};
    guint timeout = step == STEP_OPEN || step == STEP_CLOSE ? WORK_TIMEOUT : LOOK_TIMEOUT;
    g_autoptr(json_t) done =
        owner_workers_call(owner->workers, owner->name, work_as_owner, &work, timeout, error);
    return done ? object_number(done, "foreign") : -1;
}

/* Returns PATH below DIRECTORY's usual path if it is there, also by way of the real one. */
static char *respell(const char *path, const char *directory)
{
    char real[PATH_MAX];
    if (files_is_within(path, directory))
        return g_strdup(path);
    if (realpath(directory, real) && files_is_within(path, real))
        return g_strconcat(directory, path + strlen(real), NULL);
    return NULL;
}

/* Returns {area, top, path} for a path in one of the owner's own directories. */
static json_t *locate(const Owner *owner, const char *given, GError **error)
{
    if (*given != '/' || !text_is_line(given, PATH_MAX)) {
        error_fail(error, "the directory's path must be absolute, and plain text; rename it");
        return NULL;
    }
    g_autofree char *canonical = g_canonicalize_filename(given, "/");
    g_autoptr(GPtrArray) tops = words_new();
    const GPtrArray *areas = owner->storage->site->areas;
    for (guint i = 0; i < areas->len; i++) {
        const StorageArea *area = areas->pdata[i];
        if (area->holders != HOLDERS_PEOPLE)
            continue;
        g_autofree char *top = g_build_filename(area->path, owner->name, NULL);
        g_autofree char *path = respell(canonical, top);
        if (path)
            return json_pack("{ss ss ss}", "area", area->name, "top", top, "path", path);
        words_add(tops, "%s", top);
    }
    g_autofree char *places = words_join(tops, " or ");
    error_fail(error,
               READER_ENDING("%s is not in %s, where you can share. A project's directory is for "
                             "its members, whom its leader adds ",
                             "with 'tarn project add'", "on the project's page"),
               canonical, places);
    return NULL;
}

static gboolean check_place(const json_t *place, GError **error)
{
    const char *path = object_text(place, "path");
    const char *rest = path + strlen(object_text(place, "top"));
    if (g_str_equal(object_text(place, "area"), "home") &&
        text_matches(rest, "^($|/\\.(ssh|gnupg)(/|$))"))
        return error_fail(error,
                          "%s holds your keys, so it cannot be shared; put what you want to share "
                          "in a directory of its own",
                          path);
    return TRUE;
}

static const Person *find_person(const Owner *owner, const char *name)
{
    const Person *person = user_directory_person(owner->storage->user_directory, name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return person ? person : user_directory_person(owner->storage->user_directory, lower);
}

static const Person *find_colleague(const Owner *owner, const char *name, GError **error)
{
    const Person *person = find_person(owner, name);
    if (!person || !person->uid)
        error_fail(error, "there is no user '%s'; give your colleague's user name on this cluster",
                   text_quotable(name, NAME_SHOWN));
    else if (person->is_disabled)
        error_fail(error, "the account %s is disabled", name);
    else if (g_str_equal(person->name, owner->name))
        error_fail(error, "you are %s; name the colleague to share with", name);
    else
        return person;
    return NULL;
}

/* Returns the index of the share of PATH with USER, or with anybody if that is "", or -1. */
static int find_share(const Owner *owner, const char *path, const char *user)
{
    for (size_t i = 0; i < json_array_size(owner->shares); i++) {
        const json_t *share = json_array_get(owner->shares, i);
        if (g_str_equal(object_text(share, "path"), path) &&
            (!*user || g_ascii_strcasecmp(object_text(share, "user"), user) == 0))
            return (int)i;
    }
    return -1;
}

/* Closes the share at INDEX, and then forgets it. Returns what take_step() does. */
static gint64 drop_share(const Owner *owner, int index, GError **error)
{
    gint64 foreign = take_step(owner, STEP_CLOSE, json_array_get(owner->shares, index), error);
    if (foreign < 0)
        return -1;
    json_array_remove(owner->shares, index);
    return save_record(owner, error) ? foreign : -1;
}

static json_t *describe_added(const json_t *share, gint64 foreign)
{
    const char *user = object_text(share, "user");
    json_t *reply = json_pack("{s[o] s[o]}", "said",
                              json_sprintf("%s can now %s %s, and what is made in it later.", user,
                                           object_flag(share, "write") ? "read and change" : "read",
                                           object_text(share, "path")),
                              "notes",
                              json_string("files that you move into it keep their own rights until "
                                          "you share it again"));
    if (foreign)
        object_append(reply, "notes",
                      json_sprintf("others own %u of its files, whose rights stay as they are",
                                   (guint)foreign));
    return reply;
}

/* Records SHARE and opens it. A new share that cannot be opened is undone. */
static json_t *open_share(const Owner *owner, json_t *share, GError **error)
{
    int index = find_share(owner, object_text(share, "path"), object_text(share, "user"));
    size_t count = json_array_size(owner->shares);
    if (index < 0 && count >= SHARES_MAX) {
        error_fail(error, "you have %d shares, which is the most; remove some, or use a project",
                   SHARES_MAX);
        return NULL;
    }
    if (index < 0)
        json_array_append(owner->shares, share);
    else
        json_array_set(owner->shares, index, share);
    if (!save_record(owner, error))
        return NULL;
    gint64 foreign = take_step(owner, STEP_OPEN, share, error);
    if (foreign >= 0)
        return describe_added(share, foreign);
    if (index < 0)
        drop_share(owner, (int)count, NULL);
    return NULL;
}

json_t *shares_add(const StorageContext *storage, const char *name, const ShareRequest *request,
                   GError **error)
{
    g_auto(Owner) owner = {storage, name, .lock = -1};
    if (!owner_open(&owner, LOCK_TIMEOUT, error))
        return NULL;
    const Person *colleague = find_colleague(&owner, request->user, error);
    g_autoptr(json_t) place = colleague ? locate(&owner, request->path, error) : NULL;
    if (!place || !check_place(place, error))
        return NULL;
    g_autoptr(json_t) share = json_pack("{ss sI sb}", "user", colleague->name, "uid",
                                        (json_int_t)colleague->uid, "write", request->write);
    json_object_update(share, place);
    if (take_step(&owner, STEP_CHECK, share, error) < 0)
        return NULL;
    return open_share(&owner, share, error);
}

static void note_outer_shares(const Owner *owner, const char *path, const char *user, json_t *reply)
{
    for (size_t i = 0; i < json_array_size(owner->shares); i++) {
        const json_t *share = json_array_get(owner->shares, i);
        if (files_is_within(path, object_text(share, "path")) &&
            (!*user || g_str_equal(object_text(share, "user"), user)))
            object_append(reply, "notes",
                          json_sprintf("%s still reaches it, since you share %s with them",
                                       object_text(share, "user"), object_text(share, "path")));
    }
}

json_t *shares_remove(const StorageContext *storage, const char *name, const ShareRequest *request,
                      GError **error)
{
    g_auto(Owner) owner = {storage, name, .lock = -1};
    if (!owner_open(&owner, LOCK_TIMEOUT, error))
        return NULL;
    g_autoptr(json_t) place = locate(&owner, request->path, NULL);
    const char *path = place ? object_text(place, "path") : request->path;
    if (find_share(&owner, path, request->user) < 0) {
        error_fail(
            error,
            READER_ENDING("you do not share %s%s%s", "; 'tarn share list' shows what you do", ""),
            text_quotable(path, PATH_MAX), *request->user ? " with " : "",
            text_quotable(request->user, NAME_SHOWN));
        return NULL;
    }
    g_autoptr(json_t) reply = json_pack("{s[] s[]}", "said", "notes");
    gint64 foreign = 0;
    for (int index; (index = find_share(&owner, path, request->user)) >= 0;) {
        const char *user = object_text(json_array_get(owner.shares, index), "user");
        object_append(reply, "said", json_sprintf("%s is no longer shared with %s.", path, user));
        foreign = drop_share(&owner, index, error);
        if (foreign < 0)
            return NULL;
    }
    if (foreign)
        object_append(
            reply, "notes",
            json_sprintf("others still own %u of its files; copy those to make them yours",
                         (guint)foreign));
    note_outer_shares(&owner, path, request->user, reply);
    return g_steal_pointer(&reply);
}

gboolean shares_remove_all(const StorageContext *storage, const char *name, GError **error)
{
    g_auto(Owner) owner = {storage, name, .lock = -1};
    if (!owner_open(&owner, LOCK_TIMEOUT, error))
        return FALSE;
    while (json_array_size(owner.shares))
        if (drop_share(&owner, 0, error) < 0)
            return FALSE;
    return TRUE;
}

static GPtrArray *list_owners(const Machine *machine)
{
    g_autofree char *directory = machine_path(machine, STORAGE_CONTEXT_PRIVATE "/" RECORDS);
    g_autoptr(GPtrArray) files = files_list(directory);
    GPtrArray *owners = words_new();
    for (const char *const *file = words_of(files); *file; file++)
        if (g_str_has_suffix(*file, ".json"))
            words_add(owners, "%.*s", (int)(strlen(*file) - strlen(".json")), *file);
    return owners;
}

gboolean shares_exist(const Machine *machine)
{
    g_autoptr(GPtrArray) owners = list_owners(machine);
    return owners->len > 0;
}

static json_t *try_reading(gpointer path, G_GNUC_UNUSED GError **error)
{
    return json_pack("{sb}", "works", access(path, R_OK | X_OK) == 0);
}

static json_t *describe_share(const OwnerWorkers *workers, const char *owner, const json_t *share)
{
    const char *user = object_text(share, "user");
    const char *path = object_text(share, "path");
    g_autoptr(json_t) trial =
        owner_workers_call(workers, user, try_reading, (gpointer)path, LOOK_TIMEOUT, NULL);
    return json_pack("{ss ss ss sb sb}", "owner", owner, "user", user, "path", path, "write",
                     object_flag(share, "write"), "works", object_flag(trial, "works"));
}

json_t *shares_list(const StorageContext *storage, const char *user, GError **error)
{
    g_autoptr(OwnerWorkers) workers = owner_workers_new(storage->user_directory);
    g_autoptr(GPtrArray) owners = list_owners(storage->machine);
    g_autoptr(json_t) rows = json_array();
    for (const char *const *owner = words_of(owners); *owner; owner++) {
        gboolean wants_all = !user || g_str_equal(*owner, user);
        g_autoptr(json_t) record = load_record(storage, *owner, wants_all ? error : NULL);
        if (!record && wants_all)
            return NULL;
        const json_t *shares = json_object_get(record, "shares");
        for (size_t i = 0; i < json_array_size(shares); i++) {
            const json_t *share = json_array_get(shares, i);
            if (wants_all || g_str_equal(object_text(share, "user"), user))
                json_array_append_new(rows, describe_share(workers, *owner, share));
        }
    }
    return g_steal_pointer(&rows);
}

/* An owner whose shares are being changed is left for the next time. */
static void guard_owner(const StorageContext *storage, const char *name, GPtrArray *notes)
{
    g_auto(Owner) owner = {storage, name, .lock = -1};
    if (!owner_open(&owner, 0, NULL))
        return;
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(owner.shares); i++) {
        const json_t *share = json_array_get(owner.shares, i);
        const char *user = object_text(share, "user");
        if (!g_hash_table_add(done, g_strconcat(user, object_text(share, "top"), NULL)))
            continue;
        g_autoptr(GError) error = NULL;
        if (take_step(&owner, STEP_GUARD, share, &error) < 0)
            words_add(notes, "what %s shares with %s: %s", name, user, error->message);
    }
}

void shares_guard(const StorageContext *storage, GPtrArray *notes)
{
    g_autoptr(GPtrArray) owners = list_owners(storage->machine);
    for (const char *const *name = words_of(owners); *name; name++)
        guard_owner(storage, *name, notes);
}
