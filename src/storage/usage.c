#include "storage/usage.h"

#include "base/clock.h"
#include "base/walk.h"
#include "storage/quota.h"
#include "storage/scan.h"

#include <errno.h>
#include <sys/fsuid.h>

#define RECORD "usage"
#define GLANCE (100 * G_TIME_SPAN_MILLISECOND)
#define GLANCES_MOST (10 * GLANCE)
#define REST_FACTOR 20

typedef struct {
    const Estate *estate;
    const char *user;
    json_t *ledger;
    json_t *walks;   /* by key: bytes, files, complete, measured, and the seconds that it "took" */
    gint64 patience; /* a report walks until then; 0 for a measurement */
    gboolean afresh;
    guint sharers; /* the holdings of the area, which get equal parts of the time */
} Survey;

/* A server that distrusts root still lets the holder in. Threads take the ids of their maker. */
static void scan_holding(const Holding *holding, Scan *scan)
{
    files_autoclose int fd = walk_open(AT_FDCWD, holding->path);
    gboolean is_squashed = fd < 0 && errno == EACCES;
    if (is_squashed) {
        setfsgid(holding->gid);
        setfsuid(holding->uid);
        fd = walk_open(AT_FDCWD, holding->path);
    }
    scan_tree(fd, scan);
    if (is_squashed) {
        setfsuid(0);
        setfsgid(0);
    }
}

static const json_t *walk(const Survey *survey, const Holding *holding)
{
    const json_t *last = json_object_get(survey->walks, holding->key);
    gint64 start = g_get_monotonic_time();
    double took = json_number_value(json_object_get(last, "took"));
    gint64 rested = ABS(clock_now() - object_number(last, "measured"));
    if (last && (survey->patience ? took * G_USEC_PER_SEC > GLANCE || start > survey->patience
                                  : !survey->afresh &&
                                        (double)rested < took * REST_FACTOR * survey->sharers - 1))
        return last;
    Scan scan = {.deadline = survey->patience ? MIN(start + GLANCE, survey->patience) : 0};
    scan_holding(holding, &scan);
    if (last && scan.is_late)
        return last;
    json_t *figures =
        json_pack("{sI sI sb sI sf}", "bytes", (json_int_t)scan.total.bytes, "files",
                  (json_int_t)scan.total.files + (json_int_t)scan.total.directories, "complete",
                  !scan.is_late && !scan.total.unreadable, "measured", (json_int_t)clock_now(),
                  "took", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    json_object_set_new(survey->walks, holding->key, figures);
    return figures;
}

static gint64 percent(guint64 used, guint64 limit)
{
    return limit ? (gint64)(100.0 * (double)used / (double)limit) : 0;
}

static json_t *describe(const Survey *survey, const Volume *volume, const Holding *holding)
{
    const json_t *entry = json_object_get(survey->ledger, holding->key);
    gboolean is_set = g_str_equal(object_text(entry, "volume"), volume_name(volume));
    Amounts used = {0};
    gboolean is_counted =
        volume_count(volume, holding->name, is_set ? object_number(entry, "id") : 0, &used);
    const json_t *walked = is_counted && volume_counts_files(volume) ? NULL : walk(survey, holding);
    if (!is_counted)
        used.bytes = object_number(walked, "bytes");
    if (walked)
        used.files = object_number(walked, "files");
    return json_pack(
        "{ss ss ss sb sI sI sI sI sb sb sI sb sI}", "area", holding->area->name, "name",
        holding->name, "path", holding->path, "project", !holding_is_personal(holding), "bytes",
        (json_int_t)used.bytes, "files", (json_int_t)used.files, "byte_limit",
        (json_int_t)holding->bytes, "file_limit", (json_int_t)holding->files, "bytes_enforced",
        is_set && holding->bytes && (guint64)object_number(entry, "bytes") == holding->bytes,
        "files_enforced",
        is_set && holding->files && (guint64)object_number(entry, "files") == holding->files &&
            volume_counts_files(volume),
        "measured", (json_int_t)(walked ? object_number(walked, "measured") : clock_now()),
        "complete", !walked || object_flag(walked, "complete"), "percent",
        (json_int_t)MAX(percent(used.bytes, holding->bytes), percent(used.files, holding->files)));
}

static json_t *survey_all(Survey *survey, GError **error)
{
    const Estate *estate = survey->estate;
    g_autoptr(json_t) ledger = survey->ledger = quota_load_ledger(estate->target, error);
    g_autoptr(json_t) walks = survey->walks =
        ledger ? estate_load(estate->target, ESTATE_PRIVATE, RECORD, error) : NULL;
    if (!walks)
        return NULL;
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < estate->site->areas->len; i++) {
        const StorageArea *area = estate->site->areas->pdata[i];
        g_autoptr(GPtrArray) holdings = estate_holdings(estate, area, survey->user);
        g_autoptr(Volume) volume = holdings->len ? quota_open_volume(area, estate->target) : NULL;
        survey->sharers = holdings->len;
        for (guint j = 0; j < holdings->len; j++) {
            const Holding *holding = holdings->pdata[j];
            if (json_object_get(ledger, holding->key) &&
                (survey->patience || holding->bytes || holding->files))
                json_array_append_new(rows, describe(survey, volume, holding));
        }
    }
    return survey->patience || estate_save(estate->target, ESTATE_PRIVATE, RECORD, walks, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

json_t *usage_report(const Estate *estate, const char *user, GError **error)
{
    return survey_all(&(Survey){.estate = estate,
                                .user = user,
                                .patience = g_get_monotonic_time() + GLANCES_MOST},
                      error);
}

json_t *usage_measure(const Estate *estate, gboolean afresh, GError **error)
{
    return survey_all(&(Survey){.estate = estate, .afresh = afresh}, error);
}
