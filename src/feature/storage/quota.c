#include "feature/storage/quota.h"

#include "feature/storage/closed_homes.h"
#include "lib/base/error.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"
#include "lib/host/mounts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define STATE_RECORD "holdings"
#define SUMMARY_RECORD "quotas"
#define LOCK_TIMEOUT 600
#define FIRST_PROJECT_ID 0x74000000
#define SETTER_MOUNTS "/run/tarn/quota"

/* An AreaUpdate is the state of setting the limits in one area. */
typedef struct {
    const StorageContext *storage;
    const StorageArea *area;
    json_t *state;
    gboolean afresh;
    Volume *volume;
    /* Limits are set through this volume: the area itself, or CephFS mounted with its other key. It
     * is NULL until it is needed. */
    Volume *setter;
    GError *failure; /* The first failure. */
    guint limited;
    guint failed;
} AreaUpdate;

static gboolean is_for_root_alone(const char *path)
{
    g_autofree char *resolved = realpath(path, NULL);
    struct stat status;
    for (char *slash; resolved && (slash = strrchr(resolved, '/')) && slash != resolved;) {
        *slash = '\0';
        if (stat(resolved, &status) == 0 && !status.st_uid && !(status.st_mode & 077))
            return TRUE;
    }
    return FALSE;
}

/* Mounts the area with the key that may set quotas. Once the mount is detached, only this process's
 * descriptor leads to it. */
static Volume *mount_setter(const AreaUpdate *update, GError **error)
{
    StorageArea other = *update->area;
    other.options = other.quota_options;
    g_autofree char *path = g_build_filename(SETTER_MOUNTS, other.name, NULL);
    umount2(path, MNT_DETACH);
    if (!files_make_dir(SETTER_MOUNTS, 0700, NULL, error))
        return NULL;
    if (!mounts_attach(&other, update->storage->machine, path, error))
        return NULL;
    Volume *setter = volume_open(path, VOLUME_PLAIN, FALSE);
    umount2(path, MNT_DETACH);
    return setter;
}

/* Opens the volume through which limits are set. A FUSE mount calls its own top inode 1, so the
 * entry SAMPLE tells whether two mounts show the same directory. */
static Volume *open_setter(const AreaUpdate *update, const char *sample, GError **error)
{
    const char *path = update->area->quota_path;
    if (update->volume->kind != VOLUME_CEPH)
        return volume_open_area(update->area, update->storage->machine);
    if (!path)
        return mount_setter(update, error);
    g_autoptr(Volume) setter = volume_open(path, VOLUME_PLAIN, FALSE);
    struct statx own, other;
    if (setter->kind != VOLUME_CEPH || !walk_look(update->volume->fd, sample, &own) ||
        !walk_look(setter->fd, sample, &other) || own.stx_ino != other.stx_ino) {
        error_fail(error, "its quota_path, %s, is not the same directory of CephFS", path);
        return NULL;
    }
    if (!is_for_root_alone(path)) {
        error_fail(error, "its quota_path, %s, must be in a directory of root's with mode 0700",
                   path);
        return NULL;
    }
    return g_steal_pointer(&setter);
}

static gboolean can_limit(const AreaUpdate *update)
{
    return update->volume->kind == VOLUME_CEPH
               ? update->area->quota_options || update->area->quota_path
               : update->volume->kind != VOLUME_PLAIN;
}

static guint32 choose_id(const AreaUpdate *update, const OwnedDir *owned_dir, const json_t *entry)
{
    if (update->volume->kind != VOLUME_BY_PROJECT)
        return update->volume->kind == VOLUME_BY_USER ? owned_dir->uid : owned_dir->gid;
    if (g_str_equal(object_text(entry, "volume"), volume_name(update->volume)))
        return object_number(entry, "id");
    gint64 given = object_number(update->state, "projects");
    json_object_set_new(update->state, "projects", json_integer(given + 1));
    return FIRST_PROJECT_ID + given;
}

static void limit_owned_dir(AreaUpdate *update, const OwnedDir *owned_dir, json_t *entry)
{
    gboolean is_wanted = owned_dir->bytes || owned_dir->files;
    gboolean was_set = g_str_equal(object_text(entry, "volume"), volume_name(update->volume));
    update->limited += is_wanted;
    if (!can_limit(update) || (!is_wanted && !was_set) ||
        (!update->afresh && was_set && (guint64)object_number(entry, "bytes") == owned_dir->bytes &&
         (guint64)object_number(entry, "files") == owned_dir->files))
        return;
    g_autoptr(GError) error = NULL;
    if (!update->setter && !update->failure)
        update->setter = open_setter(update, owned_dir->name, &update->failure);
    guint32 id = choose_id(update, owned_dir, entry);
    if (update->setter && volume_limit(update->setter, owned_dir->name, id,
                                       (Amounts){owned_dir->bytes, owned_dir->files}, &error)) {
        json_object_update_new(entry, json_pack("{ss sI sI sI}", "volume",
                                                volume_name(update->volume), "id", (json_int_t)id,
                                                "bytes", (json_int_t)owned_dir->bytes, "files",
                                                (json_int_t)owned_dir->files));
        return;
    }
    update->failed++;
    if (error && !update->failure)
        error_fail(&update->failure, "%s: %s", owned_dir->path, error->message);
}

static json_t *summarize(const AreaUpdate *update, const json_t *before)
{
    gboolean is_ceph = update->volume->kind == VOLUME_CEPH;
    const char *terms = volume_terms(update->volume);
    if (is_ceph && !can_limit(update))
        terms = "CephFS needs a key that may set quotas: name it with 'quota_options'";
    else if (update->failed && update->failed >= update->limited)
        terms = "no limit could be set; 'tarn doctor' says why";
    else if (!update->volume->kind && !update->storage->machine->platform->has_real_storage)
        terms = "a directory of the host stands in for its file system";
    json_t *summary =
        json_pack("{sb ss}", "enforced",
                  can_limit(update) && update->failed < MAX(update->limited, 1), "terms", terms);
    gboolean is_open = FALSE;
    if (before && !update->afresh && !update->setter)
        is_open = object_flag(before, "is_open");
    else if (is_ceph)
        is_open = volume_lets_owners_set(update->volume);
    json_object_set_new(summary, "is_open", json_boolean(is_open));
    if (update->failure)
        json_object_update_new(
            summary,
            json_pack("{so ss}", "fault",
                      json_sprintf("the limit is not set on %u director%s in %s: %s",
                                   update->failed, update->failed == 1 ? "y" : "ies",
                                   update->area->path, update->failure->message),
                      "remedy", "see docs/reference/storage.md; 'tarn quota update' tries again"));
    else if (is_open)
        json_object_update_new(
            summary,
            json_pack("{so ss}", "fault",
                      json_sprintf("owners can lift their own quotas in %s", update->area->path),
                      "remedy", "mount it with a key that has 'rw', and neither 'p' nor '*'"));
    return summary;
}

static void apply_to_area(AreaUpdate *update, json_t *summaries, GPtrArray *notes)
{
    g_autoptr(GPtrArray) owned_dirs =
        storage_context_owned_dirs(update->storage, update->area, NULL);
    if (!update->area->holders ||
        mounts_state(update->area, update->storage->machine) != AREA_READY)
        return;
    g_autoptr(Volume) volume = update->volume =
        volume_open_area(update->area, update->storage->machine);
    json_t *entries = json_object_get(update->state, "holdings");
    /* An area that has moved has other directories. */
    g_autofree char *key = g_strconcat("place of ", update->area->name, NULL);
    g_autofree char *place = g_strjoin(" ", update->area->path, update->area->source, NULL);
    update->afresh = update->afresh || !g_str_equal(object_text(update->state, key), place);
    json_object_set_new(update->state, key, json_string(place));
    for (guint i = 0; i < owned_dirs->len; i++) {
        const OwnedDir *owned_dir = owned_dirs->pdata[i];
        /* The directory may have been archived or given away. */
        if (!owned_dir_is_in_use(owned_dir) && access(owned_dir->path, F_OK) < 0)
            json_object_del(entries, owned_dir->key);
        if (!json_object_get(entries, owned_dir->key)) {
            if (!closed_homes_guard(update->storage->machine, owned_dir, notes))
                continue;
            json_object_set_new(entries, owned_dir->key, json_object());
        }
        if (json_object_get(entries, owned_dir->key))
            limit_owned_dir(update, owned_dir, json_object_get(entries, owned_dir->key));
    }
    const char *name = update->area->name;
    if (update->limited || update->area->quota || update->area->files)
        json_object_set_new(summaries, name, summarize(update, json_object_get(summaries, name)));
    else
        json_object_del(summaries, name);
    if (update->failure)
        words_add(notes, "%s", object_text(json_object_get(summaries, name), "fault"));
    g_clear_error(&update->failure);
    g_clear_pointer(&update->setter, volume_free);
}

static json_t *load_whole_state(const Machine *machine, GError **error)
{
    json_t *state = storage_context_load(machine, STORAGE_CONTEXT_PRIVATE, STATE_RECORD, error);
    if (state && !json_object_get(state, "holdings"))
        json_object_set_new(state, "holdings", json_object());
    return state;
}

json_t *quota_load_state(const Machine *machine, GError **error)
{
    g_autoptr(json_t) state = load_whole_state(machine, error);
    return json_incref(json_object_get(state, "holdings"));
}

json_t *quota_load_summary(const Machine *machine)
{
    g_autoptr(json_t) record =
        storage_context_load(machine, STORAGE_CONTEXT_PUBLIC, SUMMARY_RECORD, NULL);
    json_t *areas = json_object_get(record, "areas");
    return areas ? json_incref(areas) : json_object();
}

gboolean quota_apply(const StorageContext *storage, gboolean afresh, GPtrArray *notes,
                     GError **error)
{
    const Machine *machine = storage->machine;
    files_autoclose int lock = storage_context_lock(machine, STATE_RECORD, LOCK_TIMEOUT, error);
    if (lock < 0)
        return FALSE;
    g_autoptr(json_t) state = load_whole_state(machine, error);
    if (!state)
        return FALSE;
    closed_homes_close_again(machine, notes);
    g_autoptr(json_t) record = json_pack("{so}", "areas", quota_load_summary(machine));
    g_autoptr(json_t) old_state = json_deep_copy(state);
    g_autoptr(json_t) old_record = json_deep_copy(record);
    for (guint i = 0; i < storage->site->areas->len; i++)
        apply_to_area(&(AreaUpdate){.storage = storage,
                                    .area = storage->site->areas->pdata[i],
                                    .state = state,
                                    .afresh = afresh},
                      json_object_get(record, "areas"), notes);
    if (!json_equal(state, old_state) &&
        !storage_context_save(machine, STORAGE_CONTEXT_PRIVATE, STATE_RECORD, state, error))
        return FALSE;
    if (json_equal(record, old_record))
        return TRUE;
    return storage_context_save(machine, STORAGE_CONTEXT_PUBLIC, SUMMARY_RECORD, record, error);
}

gboolean quota_repair(const StorageContext *storage, gboolean all, GPtrArray *notes, GError **error)
{
    g_autoptr(json_t) state = quota_load_state(storage->machine, error);
    if (!state)
        return FALSE;
    g_autoptr(json_t) done =
        storage_context_load(storage->machine, STORAGE_CONTEXT_PRIVATE, "repaired", error);
    if (!done)
        return FALSE;
    guint count = 0;
    for (guint i = 0; i < storage->site->areas->len; i++) {
        const StorageArea *area = storage->site->areas->pdata[i];
        g_autoptr(GPtrArray) owned_dirs = storage_context_owned_dirs(storage, area, NULL);
        if (!owned_dirs->len)
            continue;
        g_autoptr(Volume) volume = volume_open_area(area, storage->machine);
        for (guint j = 0; j < owned_dirs->len && volume->kind == VOLUME_BY_PROJECT; j++) {
            const OwnedDir *owned_dir = owned_dirs->pdata[j];
            const json_t *entry = json_object_get(state, owned_dir->key);
            gint64 id = object_number(entry, "id");
            g_autoptr(GError) failure = NULL;
            if (!g_str_equal(object_text(entry, "volume"), volume_name(volume)) ||
                (!all && object_number(done, owned_dir->key) == id))
                continue;
            if (!volume_repair(volume, owned_dir->name, id, &failure))
                words_add(notes, "in %s: %s", area->path, failure->message);
            json_object_set_new(done, owned_dir->key, json_integer(id));
            count++;
        }
    }
    if (!count)
        return TRUE;
    return storage_context_save(storage->machine, STORAGE_CONTEXT_PRIVATE, "repaired", done, error);
}
