#include "feature/purge/purge_run.h"

#include "feature/purge/purge_clock.h"
#include "feature/purge/purge_keep.h"
#include "feature/purge/purge_tree.h"
#include "feature/purge/purge_warnings.h"
#include "feature/storage/storage_notices.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/words.h"
#include "lib/host/mounts.h"
#include "lib/slurm/job_inputs.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TREE_TIMEOUT (12 * 3600)
#define FAILURES_SHOWN 5
#define ZFS_MAGIC 0x2fc12fc1
#define LUSTRE_MAGIC 0x0bd00bd0
#define GPFS_MAGIC 0x47504653

typedef struct {
    const Instance *instance;
    const StorageContext *storage;
    const char *user;
    gboolean acts;
    gint64 until;
    gint64 as_of;
    json_t *elapsed;
    const OwnerWorkers *workers;
    Keep *keep;
    Warnings *warnings;
    const OwnedDir *owned_dir; /* The directory that is being purged. */
    json_t *units;
    json_t *lines;
    guint moved, deleted;
    GPtrArray *notes;
    GPtrArray *failures;
} PurgeRun;

static json_t *read_clock(const Machine *machine, GError **error)
{
    json_t *elapsed = storage_context_load(machine, STORAGE_CONTEXT_PRIVATE, "elapsed", error);
    if (elapsed)
        purge_clock_note_now(elapsed);
    return elapsed;
}

void purge_run_watch_clock(const Machine *machine)
{
    g_autoptr(json_t) last =
        storage_context_load(machine, STORAGE_CONTEXT_PRIVATE, "elapsed", NULL);
    if (ABS(clock_now() - object_number(last, "wall")) <= PURGE_CLOCK_SLACK / 2)
        return;
    g_autoptr(json_t) elapsed = read_clock(machine, NULL);
    if (elapsed)
        storage_context_save(machine, STORAGE_CONTEXT_PRIVATE, "elapsed", elapsed, NULL);
}

/* Returns whether reading a file in AREA updates its access time. For another machine's NFS, tarn
 * cannot see how the server mounts the file system. */
static gboolean records_reads(const StorageArea *area)
{
    static const long types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                 F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                 ZFS_MAGIC,        LUSTRE_MAGIC,    GPFS_MAGIC};
    struct statfs system = {0};
    statfs(area->path, &system);
    for (guint i = 0; i < G_N_ELEMENTS(types); i++)
        if (system.f_type == types[i])
            return !(system.f_flags & ST_NOATIME) && area->mount != MOUNT_CEPHFS &&
                   area->mount != MOUNT_NFS;
    return FALSE;
}

static const char *find_objection(const StorageArea *area, const Machine *machine)
{
    if (g_str_equal(area->name, "home"))
        return "tarn never purges homes";
    if (!area->holders)
        return "nobody has a directory there; say whose it is with 'for'";
    if (mounts_state(area, machine) != AREA_READY)
        return "it is not mounted";
    if (area->purge_without_atime || records_reads(area))
        return NULL;
    return "reading leaves no trace there that tarn can rely on, so data in use could go; "
           "'purge_without_atime: true' accepts that";
}

void purge_run_note_objections(const StorageContext *storage)
{
    g_autoptr(json_t) objections = json_object();
    for (guint i = 0; i < storage->site->areas->len; i++) {
        const StorageArea *area = storage->site->areas->pdata[i];
        if (area->purge_after)
            json_object_set_new(objections, area->name,
                                json_string(find_objection(area, storage->machine)));
    }
    g_autoptr(json_t) record =
        storage_context_load(storage->machine, STORAGE_CONTEXT_PUBLIC, "unpurged", NULL);
    if (!record || json_equal(objections, json_object_get(record, "areas")))
        return;
    if (json_object_set(record, "areas", objections) == 0)
        storage_context_save(storage->machine, STORAGE_CONTEXT_PUBLIC, "unpurged", record, NULL);
}

char *purge_run_objection(const Machine *machine, const StorageArea *area)
{
    g_autoptr(json_t) record =
        storage_context_load(machine, STORAGE_CONTEXT_PUBLIC, "unpurged", NULL);
    return g_strdup(
        json_string_value(json_object_get(json_object_get(record, "areas"), area->name)));
}

/* Runs as the directory's owner. Other users' jobs are left out for a person's directory, so that
 * the cost for each user does not grow with the whole queue. Root has seen those jobs within the
 * last minute. */
static GPtrArray *list_busy(gpointer data, GError **error)
{
    const PurgeRun *run = data;
    g_auto(GStrv) env = instance_plain_environment(run->instance);
    g_autoptr(GPtrArray) jobs =
        job_inputs_list(env, owned_dir_belongs_to_user(run->owned_dir), error);
    if (!jobs)
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *busy = words_new();
    for (guint i = 0; i < jobs->len; i++) {
        const QueuedJob *job = jobs->pdata[i];
        if (g_hash_table_add(seen, job->directory))
            words_add(busy, "%s", job->directory);
    }
    return busy;
}

static json_t *purge_as_owner(gpointer data, GError **error)
{
    return purge_tree(data, error);
}

/* Returns a Purge with the fields that are the same for all trees in AREA. */
static Purge plan_purge(PurgeRun *run, const StorageArea *area)
{
    purge_clock_note_now(run->elapsed);
    return (Purge){.policy = {(gint64)area->purge_after, (gint64)area->purge_warning,
                              (gint64)area->purge_grace, run->elapsed},
                   .now = run->as_of ? run->as_of : object_number(run->elapsed, "wall"),
                   .until = run->until,
                   .acts = run->acts,
                   .kept = keep_paths(run->keep),
                   .flags = records_reads(area) ? 0 : PURGE_UNITS_IGNORE_LINK_READS,
                   .list_busy = list_busy,
                   .data = run};
}

static void add_notice(const PurgeRun *run, const OwnedDir *owned_dir, const char *what)
{
    g_autofree char *line =
        g_strdup_printf("Unused data in %s %s" STORAGE_NOTICES_SEE_PURGE, owned_dir->path, what);
    g_autoptr(json_t) names = owner_workers_sharing(run->workers, owned_dir);
    for (size_t i = 0; i < json_array_size(names); i++)
        storage_notices_add_line(run->lines, run->storage,
                                 json_string_value(json_array_get(names, i)), FALSE, line);
}

static gboolean tell_and_record(PurgeRun *run, const OwnedDir *owned_dir, json_t *record,
                                const json_t *units, gint64 now, GError **error)
{
    g_autoptr(json_t) moved = json_array();
    for (size_t i = 0; i < json_array_size(units); i++)
        if (object_flag(json_array_get(units, i), "moved"))
            json_array_append(moved, json_array_get(units, i));
    run->moved += json_array_size(moved);
    if (json_array_size(units) > json_array_size(moved))
        add_notice(run, owned_dir, "will be purged soon");
    if (json_array_size(moved)) {
        add_notice(run, owned_dir, "was moved to the trash");
        if (!storage_notices_of_trash(run->instance, owned_dir, moved, error))
            return FALSE;
    }
    return warnings_update(run->warnings, owned_dir, record, units, now, error);
}

static gboolean visit_tree(PurgeRun *run, const OwnedDir *owned_dir, GError **error)
{
    /* Somebody who cannot log in cannot answer a warning. */
    if (owned_dir->person && owned_dir->person->is_disabled)
        return TRUE;
    const char *worker = run->user ? run->user : owner_workers_choose(run->workers, owned_dir);
    if (!worker || access(owned_dir->path, F_OK) < 0)
        return TRUE;
    g_autoptr(json_t) record = warnings_load(run->warnings, owned_dir, error);
    if (!record)
        return FALSE;
    Purge purge = plan_purge(run, owned_dir->area);
    purge.tree = owned_dir->path;
    purge.warned = json_object_get(record, "warned");
    run->owned_dir = owned_dir;
    g_autoptr(json_t) result =
        owner_workers_call(run->workers, worker, purge_as_owner, &purge, TREE_TIMEOUT, error);
    if (!result)
        return FALSE;
    json_t *units = json_object_get(result, "units");
    object_to_words(json_object_get(result, "notes"), run->notes);
    run->deleted += object_number(result, "deleted");
    for (size_t i = 0; i < json_array_size(units); i++)
        json_object_set_new(json_array_get(units, i), "tree", json_string(owned_dir->path));
    if (!run->acts)
        json_array_extend(run->units, units);
    else if (!tell_and_record(run, owned_dir, record, units, purge.now, error))
        return FALSE;
    if (*object_text(result, "failure"))
        return error_fail(error, "%s", object_text(result, "failure"));
    return TRUE;
}

static gboolean visit_area(PurgeRun *run, const StorageArea *area, GError **error)
{
    g_autoptr(GPtrArray) owned_dirs = storage_context_owned_dirs(run->storage, area, run->user);
    for (guint i = 0; i < owned_dirs->len; i++) {
        const OwnedDir *owned_dir = owned_dirs->pdata[i];
        g_autoptr(GError) failure = NULL;
        if (!keep_add_jobs(run->keep, error))
            return FALSE;
        if (visit_tree(run, owned_dir, &failure))
            continue;
        if (run->failures->len < FAILURES_SHOWN)
            words_add(run->failures, "%s: %s", owned_dir->path, failure->message);
    }
    return TRUE;
}

/* Returns the areas that can be purged. Each other area that the site file wants purged gets a
 * note. */
static GPtrArray *choose_areas(const PurgeRun *run)
{
    GPtrArray *areas = g_ptr_array_new();
    for (guint i = 0; i < run->storage->site->areas->len; i++) {
        StorageArea *area = run->storage->site->areas->pdata[i];
        if (!area->purge_after)
            continue;
        const char *objection = find_objection(area, run->storage->machine);
        if (objection)
            words_add(run->notes, "%s is not purged: %s", area->path, objection);
        else
            g_ptr_array_add(areas, area);
    }
    return areas;
}

static gboolean find_links(PurgeRun *run, const GPtrArray *areas, GError **error)
{
    g_autofree KeepRule *rules = g_new(KeepRule, areas->len);
    for (guint i = 0; i < areas->len; i++) {
        Purge purge = plan_purge(run, areas->pdata[i]);
        rules[i] = (KeepRule){purge_latest_use(&purge), purge.flags};
    }
    if (!keep_add_links(run->keep, rules, run->user, error))
        return FALSE;
    if (!run->acts)
        return TRUE;
    return keep_save(run->keep, error);
}

static gboolean visit_areas(PurgeRun *run, const GPtrArray *areas, GError **error)
{
    for (guint i = 0; i < areas->len; i++)
        if (!visit_area(run, areas->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* The search for links reads every directory, so a dry run searches only if anything is due. */
static gboolean preview_areas(PurgeRun *run, const GPtrArray *areas, GError **error)
{
    if (!visit_areas(run, areas, error))
        return FALSE;
    if (!json_array_size(run->units))
        return TRUE;
    if (!find_links(run, areas, error))
        return FALSE;
    g_autoptr(json_t) all = json_copy(run->units);
    json_array_clear(run->units);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *unit = json_array_get(all, i);
        if (!path_set_overlaps(keep_paths(run->keep), object_text(unit, "real")))
            json_array_append(run->units, unit);
    }
    return TRUE;
}

static gboolean purge_areas(PurgeRun *run, const GPtrArray *areas, GError **error)
{
    if (!find_links(run, areas, error))
        return FALSE;
    if (!visit_areas(run, areas, error))
        return FALSE;
    storage_notices_post(run->storage, "purge", run->lines);
    if (!warnings_send(run->warnings, error))
        return FALSE;
    WarningCounts counts = warnings_count(run->warnings);
    words_add(run->notes, "Warned of %u unit%s, moved %u to the trash, and deleted %u from it.",
              counts.listed, words_plural(counts.listed), run->moved, run->deleted);
    if (counts.held)
        words_add(run->notes,
                  "Held back %u unit%s, since no warning has reached the owner; see 'tarn doctor'.",
                  counts.held, words_plural(counts.held));
    return TRUE;
}

static gboolean visit_all(PurgeRun run, GError **error)
{
    g_autoptr(json_t) elapsed = read_clock(run.storage->machine, error);
    if (!elapsed)
        return FALSE;
    g_autoptr(Warnings) warnings = warnings_begin(run.instance, error);
    if (!warnings)
        return FALSE;
    g_autoptr(GPtrArray) areas = choose_areas(&run);
    g_autoptr(OwnerWorkers) workers = owner_workers_new(run.storage->user_directory);
    /* The notes of keep_new() name other people, so a user's dry run does not show them. */
    g_autoptr(GPtrArray) hidden = words_new();
    g_autoptr(Keep) keep =
        keep_new(run.instance, run.storage, workers, areas, run.user ? hidden : run.notes);
    run.elapsed = elapsed;
    run.warnings = warnings;
    run.workers = workers;
    run.keep = keep;
    if (run.acts)
        return purge_areas(&run, areas, error);
    return preview_areas(&run, areas, error);
}

gboolean purge_run_all(const Instance *instance, const StorageContext *storage, gint64 as_of,
                       GPtrArray *said, GError **error)
{
    g_autoptr(json_t) lines = json_object();
    g_autoptr(GPtrArray) failures = words_new();
    PurgeRun run = {.instance = instance,
                    .storage = storage,
                    .acts = TRUE,
                    .as_of = as_of,
                    .lines = lines,
                    .notes = said,
                    .failures = failures};
    purge_run_watch_clock(storage->machine);
    purge_run_note_objections(storage);
    if (!visit_all(run, error))
        return FALSE;
    if (!failures->len)
        return TRUE;
    g_autofree char *list = words_join(failures, "\n");
    return error_fail(error, "%s", list);
}

json_t *purge_run_preview(const Instance *instance, const StorageContext *storage, const char *user,
                          gint64 until, GError **error)
{
    g_autoptr(json_t) units = json_array();
    g_autoptr(GPtrArray) notes = words_new();
    PurgeRun run = {.instance = instance,
                    .storage = storage,
                    .user = user,
                    .until = until,
                    .units = units,
                    .notes = notes,
                    .failures = notes};
    if (!visit_all(run, error))
        return NULL;
    return json_pack("{sO so sI}", "units", units, "notes", object_from_words(notes), "now",
                     (json_int_t)clock_now());
}
