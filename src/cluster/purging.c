#include "cluster/purging.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/privilege.h"
#include "base/words.h"
#include "cluster/notices.h"
#include "host/mounts.h"
#include "slurm/jobs.h"
#include "storage/elapsed.h"
#include "storage/purge.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TREE_TIMEOUT (12 * 3600)
#define JOBS_FRESH (60 * G_TIME_SPAN_SECOND)
#define FAILURES_SHOWN 5
#define ZFS_MAGIC 0x2fc12fc1
#define LUSTRE_MAGIC 0x0bd00bd0
#define GPFS_MAGIC 0x47504653

typedef struct {
    const Instance *instance;
    const Estate *estate;
    const char *user;
    Purge purge; /* all but what is one tree's */
    gint64 as_of;
    json_t *elapsed;
    GPtrArray *busy;
    gint64 asked; /* Slurm, for those */
    json_t *units;
    json_t *lines;
    guint warned, moved, deleted;
    GPtrArray *notes;
    GPtrArray *failures;
} Tour;

static json_t *read_clock(const Target *target, GError **error)
{
    json_t *elapsed = estate_load(target, ESTATE_PRIVATE, "elapsed", error);
    if (elapsed)
        elapsed_note_now(elapsed);
    return elapsed;
}

void purging_watch_clock(const Target *target)
{
    g_autoptr(json_t) last = estate_load(target, ESTATE_PRIVATE, "elapsed", NULL);
    g_autoptr(json_t) elapsed = ABS(clock_now() - object_number(last, "wall")) > ELAPSED_SLACK / 2
                                    ? read_clock(target, NULL)
                                    : NULL;
    if (elapsed)
        estate_save(target, ESTATE_PRIVATE, "elapsed", elapsed, NULL);
}

/* Of another machine's NFS, tarn cannot see how the server mounts it. */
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

static const char *find_objection(const StorageArea *area, const Target *target)
{
    if (g_str_equal(area->name, "home"))
        return "tarn never purges homes";
    if (!area->holders)
        return "nobody has a directory there; say whose it is with 'for'";
    if (mounts_state(area, target) != AREA_READY)
        return "it is not mounted";
    return area->purge_without_atime || records_reads(area)
               ? NULL
               : "reading leaves no trace there that tarn can rely on, so data in use could go; "
                 "'purge_without_atime: true' accepts that";
}

void purging_note_objections(const Estate *estate)
{
    g_autoptr(json_t) objections = json_object();
    for (guint i = 0; i < estate->site->areas->len; i++) {
        const StorageArea *area = estate->site->areas->pdata[i];
        if (area->purge_after)
            json_object_set_new(objections, area->name,
                                json_string(find_objection(area, estate->target)));
    }
    g_autoptr(json_t) record = estate_load(estate->target, ESTATE_PUBLIC, "unpurged", NULL);
    if (record && !json_equal(objections, json_object_get(record, "areas")) &&
        json_object_set(record, "areas", objections) == 0)
        estate_save(estate->target, ESTATE_PUBLIC, "unpurged", record, NULL);
}

char *purging_objection(const Target *target, const StorageArea *area)
{
    g_autoptr(json_t) record = estate_load(target, ESTATE_PUBLIC, "unpurged", NULL);
    return g_strdup(
        json_string_value(json_object_get(json_object_get(record, "areas"), area->name)));
}

/* A project's tree is root's, so its leader stands for it, or else a member. 0 if it has nobody. */
static uid_t choose_worker(const Tour *tour, const Holding *holding)
{
    const json_t *census = tour->estate->census;
    const char *name = tour->user ? tour->user : object_text(holding->holder, "leader");
    json_t *person = census_person(census, name);
    if (holding_is_personal(holding) || person)
        return holding_is_personal(holding) ? holding->uid : object_number(person, "uid");
    json_object_foreach (census_people(census), name, person)
        if (object_lists(person, "projects", holding->name))
            return object_number(person, "uid");
    return 0;
}

/* As the holder, who may see only their own jobs; root's list has the others'. */
static GPtrArray *list_busy(gpointer data, GError **error)
{
    const Tour *tour = data;
    g_auto(GStrv) env = instance_plain_environment(tour->instance);
    GPtrArray *busy = jobs_list_directories(env, error);
    if (busy)
        words_extend(busy, words_of(tour->busy));
    return busy;
}

static json_t *work(gpointer data, GError **error)
{
    return purge_tree(data, error);
}

/* A warning counts from when its mail is in the outbox. */
static gboolean tell_and_record(Tour *tour, const Holding *holding, const char *name,
                                json_t *record, const json_t *units, GError **error)
{
    g_autoptr(json_t) fresh = json_array();
    g_autoptr(json_t) moved = json_array();
    g_autoptr(json_t) warned = json_object();
    for (size_t i = 0; i < json_array_size(units); i++) {
        json_t *unit = json_array_get(units, i);
        gint64 told = object_number(unit, "warned");
        if (object_flag(unit, "moved") || !told)
            json_array_append(object_flag(unit, "moved") ? moved : fresh, unit);
        if (!object_flag(unit, "moved"))
            json_object_set_new(warned, object_text(unit, "key"),
                                json_integer(told ? told : tour->purge.now));
    }
    tour->warned += json_array_size(fresh);
    tour->moved += json_array_size(moved);
    g_autofree char *line =
        g_strdup_printf("Unused data in %s %s; see 'tarn purge list'.", holding->path,
                        json_array_size(moved) ? "was moved to the trash" : "will be purged soon");
    if (json_array_size(units))
        notices_add_line(tour->lines, tour->estate, holding->name, !holding_is_personal(holding),
                         line);
    if (!notices_of_purge(tour->instance, holding, moved, TRUE, error) ||
        !notices_of_purge(tour->instance, holding, fresh, FALSE, error))
        return FALSE;
    if (!json_object_size(warned) && !json_object_size(json_object_get(record, "units")))
        return TRUE;
    json_object_set(record, "units", warned);
    return estate_save(tour->estate->target, ESTATE_PRIVATE, name, record, error);
}

static gboolean visit_tree(Tour *tour, const Holding *holding, GError **error)
{
    const StorageArea *area = holding->area;
    uid_t worker = choose_worker(tour, holding);
    g_autofree char *name = g_build_filename("warned", holding->key, NULL);
    if (!worker || access(holding->path, F_OK) < 0)
        return TRUE;
    g_autoptr(json_t) record = estate_load(tour->estate->target, ESTATE_PRIVATE, name, error);
    elapsed_note_now(tour->elapsed);
    tour->purge.now = tour->as_of ? tour->as_of : object_number(tour->elapsed, "wall");
    Purge purge = tour->purge;
    purge.tree = holding->path;
    purge.policy = (PurgePolicy){(gint64)area->purge_after, (gint64)area->purge_warning,
                                 (gint64)area->purge_grace, tour->elapsed};
    purge.warned = json_object_get(record, "units");
    purge.list_busy = list_busy;
    purge.data = tour;
    g_autoptr(json_t) result =
        record ? privilege_call(worker, work, &purge, TREE_TIMEOUT, error) : NULL;
    json_t *units = json_object_get(result, "units");
    object_to_words(json_object_get(result, "notes"), tour->notes);
    tour->deleted += object_number(result, "deleted");
    for (size_t i = 0; i < json_array_size(units); i++)
        json_object_set_new(json_array_get(units, i), "tree", json_string(holding->path));
    if (result && !purge.acts)
        json_array_extend(tour->units, units);
    return result && (!purge.acts || tell_and_record(tour, holding, name, record, units, error)) &&
           (!*object_text(result, "failure") ||
            error_fail(error, "%s", object_text(result, "failure")));
}

static gboolean ask_slurm(Tour *tour, GError **error)
{
    if (tour->busy && g_get_monotonic_time() - tour->asked < JOBS_FRESH)
        return TRUE;
    g_auto(GStrv) env = instance_plain_environment(tour->instance);
    g_clear_pointer(&tour->busy, g_ptr_array_unref);
    tour->busy = jobs_list_directories(env, error);
    tour->asked = g_get_monotonic_time();
    return tour->busy != NULL;
}

static gboolean visit_area(Tour *tour, const StorageArea *area, GError **error)
{
    const char *objection = area->purge_after ? find_objection(area, tour->estate->target) : NULL;
    if (objection)
        words_add(tour->notes, "%s is not purged: %s", area->path, objection);
    if (!area->purge_after || objection)
        return TRUE;
    g_autoptr(GPtrArray) holdings = estate_holdings(tour->estate, area, tour->user);
    for (guint i = 0; i < holdings->len; i++) {
        const Holding *holding = holdings->pdata[i];
        g_autoptr(GError) failure = NULL;
        if (!ask_slurm(tour, error))
            return FALSE;
        if (!visit_tree(tour, holding, &failure) && tour->failures->len < FAILURES_SHOWN)
            words_add(tour->failures, "%s: %s", holding->path, failure->message);
    }
    return TRUE;
}

static gboolean visit_all(Tour *tour, GError **error)
{
    g_autoptr(json_t) elapsed = tour->elapsed = read_clock(tour->estate->target, error);
    gboolean is_well = elapsed != NULL;
    for (guint i = 0; is_well && i < tour->estate->site->areas->len; i++)
        is_well = visit_area(tour, tour->estate->site->areas->pdata[i], error);
    g_clear_pointer(&tour->busy, g_ptr_array_unref);
    return is_well;
}

gboolean purging_act(const Instance *instance, const Estate *estate, gint64 as_of, GPtrArray *said,
                     GError **error)
{
    g_autoptr(json_t) lines = json_object();
    g_autoptr(GPtrArray) failures = words_new();
    Tour tour = {.instance = instance,
                 .estate = estate,
                 .purge = {.acts = TRUE},
                 .as_of = as_of,
                 .lines = lines,
                 .notes = said,
                 .failures = failures};
    purging_watch_clock(estate->target);
    purging_note_objections(estate);
    if (!visit_all(&tour, error))
        return FALSE;
    notices_post(estate, "purge", lines);
    words_add(said, "Warned of %u unit%s, moved %u to the trash, and deleted %u from it.",
              tour.warned, words_plural(tour.warned), tour.moved, tour.deleted);
    g_autofree char *list = words_join(failures, "\n");
    return !failures->len || error_fail(error, "%s", list);
}

json_t *purging_foresee(const Instance *instance, const Estate *estate, const char *user,
                        gint64 until, GError **error)
{
    g_autoptr(json_t) units = json_array();
    g_autoptr(GPtrArray) notes = words_new();
    Tour tour = {.instance = instance,
                 .estate = estate,
                 .user = user,
                 .purge = {.until = until},
                 .units = units,
                 .notes = notes,
                 .failures = notes};
    return visit_all(&tour, error)
               ? json_pack("{sO so sI}", "units", units, "notes", object_from_words(notes), "now",
                           (json_int_t)clock_now())
               : NULL;
}
