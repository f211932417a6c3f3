#include "storage/quota.h"

#include "base/error.h"
#include "base/walk.h"
#include "base/words.h"
#include "host/mounts.h"
#include "storage/closed_homes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define LEDGER "holdings"
#define SUMMARY "quotas"
#define LOCK_TIMEOUT 600
#define FIRST_PROJECT_ID 0x74000000
#define SETTERS "/run/tarn/quota"

/* The work on one area. */
typedef struct {
    const Estate *estate;
    const StorageArea *area;
    json_t *ledger;
    gboolean afresh;
    Volume *volume;
    Volume *setter;  /* the same, or CephFS by its other key; NULL until it is needed */
    GError *failure; /* the first */
    guint limited;
    guint failed;
} Pass;

Volume *quota_open_volume(const StorageArea *area, const Target *target)
{
    /* A rehearsal's areas are directories on the host's disk, whose quotas are not tarn's. */
    return volume_open(area->path,
                       area->holders == HOLDERS_PEOPLE ? VOLUME_BY_USER : VOLUME_BY_GROUP,
                       target->stand_in);
}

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

/* Once it is detached, only this process's descriptor leads to the mount. */
static Volume *mount_setter(const Pass *pass, GError **error)
{
    StorageArea other = *pass->area;
    other.options = other.quota_options;
    g_autofree char *path = g_build_filename(SETTERS, other.name, NULL);
    umount2(path, MNT_DETACH);
    if (!files_make_dir(SETTERS, 0700, NULL, error) ||
        !mounts_attach(&other, pass->estate->target, path, error))
        return NULL;
    Volume *setter = volume_open(path, VOLUME_PLAIN, FALSE);
    umount2(path, MNT_DETACH);
    return setter;
}

/* A FUSE mount calls its own top inode 1, so the entry SAMPLE tells whether two are the same. */
static Volume *open_setter(const Pass *pass, const char *sample, GError **error)
{
    const char *path = pass->area->quota_path;
    if (pass->volume->kind != VOLUME_CEPH)
        return quota_open_volume(pass->area, pass->estate->target);
    if (!path)
        return mount_setter(pass, error);
    g_autoptr(Volume) setter = volume_open(path, VOLUME_PLAIN, FALSE);
    struct statx own, other;
    if (setter->kind != VOLUME_CEPH || !walk_look(pass->volume->fd, sample, &own) ||
        !walk_look(setter->fd, sample, &other) || own.stx_ino != other.stx_ino)
        error_fail(error, "its quota_path, %s, is not the same directory of CephFS", path);
    else if (!is_for_root_alone(path))
        error_fail(error, "its quota_path, %s, must be in a directory of root's with mode 0700",
                   path);
    return *error ? NULL : g_steal_pointer(&setter);
}

static gboolean can_limit(const Pass *pass)
{
    return pass->volume->kind == VOLUME_CEPH ? pass->area->quota_options || pass->area->quota_path
                                             : pass->volume->kind != VOLUME_PLAIN;
}

static guint32 choose_id(const Pass *pass, const Holding *holding, const json_t *entry)
{
    if (pass->volume->kind != VOLUME_BY_PROJECT)
        return pass->volume->kind == VOLUME_BY_USER ? holding->uid : holding->gid;
    if (g_str_equal(object_text(entry, "volume"), volume_name(pass->volume)))
        return object_number(entry, "id");
    gint64 given = object_number(pass->ledger, "projects");
    json_object_set_new(pass->ledger, "projects", json_integer(given + 1));
    return FIRST_PROJECT_ID + given;
}

static void limit(Pass *pass, const Holding *holding, json_t *entry)
{
    gboolean is_wanted = holding->bytes || holding->files;
    gboolean was_set = g_str_equal(object_text(entry, "volume"), volume_name(pass->volume));
    pass->limited += is_wanted;
    if (!can_limit(pass) || (!is_wanted && !was_set) ||
        (!pass->afresh && was_set && (guint64)object_number(entry, "bytes") == holding->bytes &&
         (guint64)object_number(entry, "files") == holding->files))
        return;
    g_autoptr(GError) error = NULL;
    if (!pass->setter && !pass->failure)
        pass->setter = open_setter(pass, holding->name, &pass->failure);
    guint32 id = choose_id(pass, holding, entry);
    if (pass->setter && volume_limit(pass->setter, holding->name, id,
                                     (Amounts){holding->bytes, holding->files}, &error)) {
        json_object_update_new(entry,
                               json_pack("{ss sI sI sI}", "volume", volume_name(pass->volume), "id",
                                         (json_int_t)id, "bytes", (json_int_t)holding->bytes,
                                         "files", (json_int_t)holding->files));
        return;
    }
    pass->failed++;
    if (error && !pass->failure)
        error_fail(&pass->failure, "%s: %s", holding->path, error->message);
}

static json_t *summarize(const Pass *pass, const json_t *before)
{
    gboolean is_ceph = pass->volume->kind == VOLUME_CEPH;
    const char *terms = volume_terms(pass->volume);
    if (is_ceph && !can_limit(pass))
        terms = "CephFS needs a key that may set quotas: name it with 'quota_options'";
    else if (pass->failed && pass->failed >= pass->limited)
        terms = "no limit could be set; 'tarn doctor' says why";
    else if (!pass->volume->kind && pass->estate->target->stand_in)
        terms = "a directory of the host stands in for its file system";
    json_t *summary =
        json_pack("{sb ss}", "enforced", can_limit(pass) && pass->failed < MAX(pass->limited, 1),
                  "terms", terms);
    gboolean is_open = before && !pass->afresh && !pass->setter
                           ? object_flag(before, "is_open")
                           : is_ceph && volume_lets_owners_set(pass->volume);
    json_object_set_new(summary, "is_open", json_boolean(is_open));
    if (pass->failure)
        json_object_update_new(
            summary, json_pack("{so ss}", "fault",
                               json_sprintf("the limit is not set on %u director%s in %s: %s",
                                            pass->failed, pass->failed == 1 ? "y" : "ies",
                                            pass->area->path, pass->failure->message),
                               "remedy", "see docs/storage.md; 'tarn quota update' tries again"));
    else if (is_open)
        json_object_update_new(
            summary,
            json_pack("{so ss}", "fault",
                      json_sprintf("owners can lift their own quotas in %s", pass->area->path),
                      "remedy", "mount it with a key that has 'rw', and neither 'p' nor '*'"));
    return summary;
}

static void apply_to_area(Pass *pass, json_t *summaries, GPtrArray *notes)
{
    g_autoptr(GPtrArray) holdings = estate_holdings(pass->estate, pass->area, NULL);
    if (!pass->area->holders || mounts_state(pass->area, pass->estate->target) != AREA_READY)
        return;
    g_autoptr(Volume) volume = pass->volume = quota_open_volume(pass->area, pass->estate->target);
    json_t *entries = json_object_get(pass->ledger, "holdings");
    /* An area that has moved has other directories. */
    g_autofree char *key = g_strconcat("place of ", pass->area->name, NULL);
    g_autofree char *place = g_strjoin(" ", pass->area->path, pass->area->source, NULL);
    pass->afresh = pass->afresh || !g_str_equal(object_text(pass->ledger, key), place);
    json_object_set_new(pass->ledger, key, json_string(place));
    for (guint i = 0; i < holdings->len; i++) {
        const Holding *holding = holdings->pdata[i];
        if (!json_object_get(entries, holding->key) &&
            closed_homes_guard(pass->estate->target, holding, notes))
            json_object_set_new(entries, holding->key, json_object());
        if (json_object_get(entries, holding->key))
            limit(pass, holding, json_object_get(entries, holding->key));
    }
    const char *name = pass->area->name;
    if (pass->limited || pass->area->quota || pass->area->files)
        json_object_set_new(summaries, name, summarize(pass, json_object_get(summaries, name)));
    else
        json_object_del(summaries, name);
    if (pass->failure)
        words_add(notes, "%s", object_text(json_object_get(summaries, name), "fault"));
    g_clear_error(&pass->failure);
    g_clear_pointer(&pass->setter, volume_free);
}

static json_t *load_whole_ledger(const Target *target, GError **error)
{
    json_t *ledger = estate_load(target, ESTATE_PRIVATE, LEDGER, error);
    if (ledger && !json_object_get(ledger, "holdings"))
        json_object_set_new(ledger, "holdings", json_object());
    return ledger;
}

json_t *quota_load_ledger(const Target *target, GError **error)
{
    g_autoptr(json_t) ledger = load_whole_ledger(target, error);
    return json_incref(json_object_get(ledger, "holdings"));
}

json_t *quota_load_summary(const Target *target)
{
    g_autoptr(json_t) record = estate_load(target, ESTATE_PUBLIC, SUMMARY, NULL);
    json_t *areas = json_object_get(record, "areas");
    return areas ? json_incref(areas) : json_object();
}

gboolean quota_apply(const Estate *estate, gboolean afresh, GPtrArray *notes, GError **error)
{
    const Target *target = estate->target;
    files_autoclose int lock = estate_lock(target, LEDGER, LOCK_TIMEOUT, error);
    g_autoptr(json_t) ledger = lock < 0 ? NULL : load_whole_ledger(target, error);
    if (!ledger)
        return FALSE;
    closed_homes_close_again(target, notes);
    g_autoptr(json_t) record = json_pack("{so}", "areas", quota_load_summary(target));
    g_autoptr(json_t) old_ledger = json_deep_copy(ledger);
    g_autoptr(json_t) old_record = json_deep_copy(record);
    for (guint i = 0; i < estate->site->areas->len; i++)
        apply_to_area(&(Pass){.estate = estate,
                              .area = estate->site->areas->pdata[i],
                              .ledger = ledger,
                              .afresh = afresh},
                      json_object_get(record, "areas"), notes);
    return (json_equal(ledger, old_ledger) ||
            estate_save(target, ESTATE_PRIVATE, LEDGER, ledger, error)) &&
           (json_equal(record, old_record) ||
            estate_save(target, ESTATE_PUBLIC, SUMMARY, record, error));
}

gboolean quota_repair(const Estate *estate, gboolean all, GPtrArray *notes, GError **error)
{
    g_autoptr(json_t) ledger = quota_load_ledger(estate->target, error);
    g_autoptr(json_t) done =
        ledger ? estate_load(estate->target, ESTATE_PRIVATE, "repaired", error) : NULL;
    guint count = 0;
    for (guint i = 0; done && i < estate->site->areas->len; i++) {
        const StorageArea *area = estate->site->areas->pdata[i];
        g_autoptr(GPtrArray) holdings = estate_holdings(estate, area, NULL);
        g_autoptr(Volume) volume = holdings->len ? quota_open_volume(area, estate->target) : NULL;
        for (guint j = 0; j < holdings->len && volume->kind == VOLUME_BY_PROJECT; j++) {
            const Holding *holding = holdings->pdata[j];
            const json_t *entry = json_object_get(ledger, holding->key);
            gint64 id = object_number(entry, "id");
            g_autoptr(GError) failure = NULL;
            if (!g_str_equal(object_text(entry, "volume"), volume_name(volume)) ||
                (!all && object_number(done, holding->key) == id))
                continue;
            if (!volume_repair(volume, holding->name, id, &failure))
                words_add(notes, "in %s: %s", area->path, failure->message);
            json_object_set_new(done, holding->key, json_integer(id));
            count++;
        }
    }
    return done && (!count || estate_save(estate->target, ESTATE_PRIVATE, "repaired", done, error));
}
