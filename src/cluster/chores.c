#include "cluster/chores.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/words.h"
#include "booking/when.h"
#include "cluster/archive.h"
#include "cluster/head_copies.h"
#include "cluster/logs.h"
#include "cluster/notices.h"
#include "cluster/population.h"
#include "cluster/purging.h"
#include "cluster/supervisor.h"
#include "storage/backup.h"
#include "storage/quota.h"
#include "storage/usage.h"

#include <stdio.h>

#define MINUTE ((gint64)DURATION_MINUTE)
#define HOUR ((gint64)DURATION_HOUR)
#define DAY ((gint64)DURATION_DAY)
#define RETRY (4 * HOUR)
#define LATENESS (12 * HOUR)

/* A chore's public record has "since" when it is wanted, when it was last "tried", when the last
 * run that ended well was "begun" and had "succeeded", and whether the last one "failed". */
typedef struct {
    const Instance *instance;
    const Estate *estate;
    gint64 as_of;
    GPtrArray *said;
} Shift;

static gboolean has_limits(const Site *site, const Target *target)
{
    g_autoptr(json_t) summary = quota_load_summary(target);
    return site && json_object_size(summary) > 0;
}

static gboolean has_purge(const Site *site, G_GNUC_UNUSED const Target *target)
{
    for (guint i = 0; i < site->areas->len; i++)
        if (((const StorageArea *)site->areas->pdata[i])->purge_after)
            return TRUE;
    return FALSE;
}

static gboolean has_backups(const Site *site, G_GNUC_UNUSED const Target *target)
{
    return site_has_backups(site);
}

static gboolean uses_restic(const Site *site, G_GNUC_UNUSED const Target *target)
{
    return site_uses_restic(site);
}

static gboolean is_shared(G_GNUC_UNUSED const Site *site, const Target *target)
{
    return !target->owner;
}

static gboolean has_other_machines(G_GNUC_UNUSED const Site *site, const Target *target)
{
    return target->members->len > 1;
}

static gboolean count_and_warn(const Shift *shift, gboolean afresh, GError **error)
{
    g_autoptr(json_t) rows = quota_apply(shift->estate, afresh, shift->said, error) &&
                                     quota_repair(shift->estate, afresh, shift->said, error)
                                 ? usage_measure(shift->estate, afresh, error)
                                 : NULL;
    return rows && notices_of_usage(shift->instance, shift->estate, rows, error);
}

static gboolean measure(const Shift *shift, GError **error)
{
    return count_and_warn(shift, FALSE, error);
}

static gboolean repair(const Shift *shift, GError **error)
{
    return count_and_warn(shift, TRUE, error);
}

static gboolean purge(const Shift *shift, GError **error)
{
    return purging_act(shift->instance, shift->estate, shift->as_of, shift->said, error);
}

static gboolean back_up(const Shift *shift, GError **error)
{
    g_autoptr(Restic) restic = restic_open(shift->estate->site, shift->estate->target, error);
    return restic && backup_run(restic, shift->estate->target, shift->said, error);
}

static gboolean try_backups(const Shift *shift, GError **error)
{
    g_autoptr(Restic) restic = restic_open(shift->estate->site, shift->estate->target, error);
    return restic && backup_try(restic, shift->estate->target, shift->said, error);
}

static gboolean back_up_head(const Shift *shift, GError **error)
{
    const Estate *estate = shift->estate;
    g_autofree char *path = archive_make(shift->instance, estate->site, error);
    if (path)
        words_add(shift->said, "Backed up the head to %s.", path);
    if (!path || !site_has_repository(estate->site))
        return path != NULL;
    g_autoptr(Restic) restic = restic_open(estate->site, estate->target, error);
    if (!restic || !backup_send_head(restic, estate->target, path, error))
        return FALSE;
    words_add(shift->said, "Sent that to the site's repository%s.",
              restic->is_stand_in ? "'s stand-in" : "");
    return TRUE;
}

static gboolean copy_head(const Shift *shift, GError **error)
{
    return head_copies_update(shift->instance, shift->estate->site, shift->said, error);
}

static const struct {
    const char *name;
    const char *lock;
    gint64 period;
    gboolean (*is_wanted)(const Site *site, const Target *target);
    gboolean (*run)(const Shift *shift, GError **error);
    const char *what;
    const char *command;
} chores[] = {
    {"measure", "measure", 5 * MINUTE, has_limits, measure, "count of usage", "tarn quota update"},
    {"repair", "measure", DAY, has_limits, repair, "repair of quotas", "tarn quota update"},
    {"purge", "purge", DAY, has_purge, purge, "purge", "tarn purge"},
    {"backup", "backup", DAY, has_backups, back_up, "backup", "tarn backup"},
    {"trial", "backup", 7 * DAY, uses_restic, try_backups, "trial restore", "tarn backup test"},
    {"head", "head", HOUR, is_shared, back_up_head, "backup of the head", "tarn head backup"},
    {"copy", "head", 2 * MINUTE, has_other_machines, copy_head, "copy of the head's backup",
     "tarn head backup"},
};

static json_t *load(const Instance *instance, Chore chore)
{
    json_t *record = estate_load(instance->target, ESTATE_PUBLIC, chores[chore].name, NULL);
    return record ? record : json_object();
}

static gboolean amend(const Instance *instance, Chore chore, json_t *changes, GError **error)
{
    g_autoptr(json_t) record = load(instance, chore);
    json_object_update_new(record, changes);
    return estate_save(instance->target, ESTATE_PUBLIC, chores[chore].name, record, error);
}

gint64 chores_last_success(const Instance *instance, Chore chore)
{
    g_autoptr(json_t) record = load(instance, chore);
    return object_number(record, "succeeded");
}

/* The last time that the site's hour struck. */
static gint64 last_night(const Site *site, gint64 now)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(now);
    gint64 hours = (g_date_time_get_hour(time) + 24 - (gint64)site->backup.hour) % 24;
    return now - hours * HOUR - g_date_time_get_minute(time) * MINUTE -
           g_date_time_get_second(time);
}

/* A record from the future, after the clock was set back, holds nothing up. */
static gboolean is_due(const Instance *instance, const Site *site, Chore chore,
                       const json_t *record)
{
    gint64 now = clock_now();
    gint64 period = chores[chore].period;
    gint64 begun = object_number(record, "begun");
    gint64 tried = object_number(record, "tried");
    if (tried != begun && ABS(now - tried) < MIN(period, RETRY))
        return FALSE;
    if (chore == CHORE_TRIAL && !backup_has_begun(instance->target))
        return FALSE;
    gint64 last = MAX(begun, object_number(record, "since"));
    if (period == DAY)
        return last < last_night(site, now) || last > now;
    return ABS(now - (chore == CHORE_HEAD || chore == CHORE_COPY ? last : begun)) >= period;
}

/* Marked as a service, so that `down` ends it. */
void chores_start_due(const Instance *instance, const Site *site)
{
    if (has_purge(site, instance->target))
        purging_watch_clock(instance->target);
    for (Chore chore = 0; chore < CHORE_COUNT; chore++) {
        g_autoptr(json_t) record = load(instance, chore);
        gboolean is_wanted = chores[chore].is_wanted(site, instance->target);
        if (is_wanted != (object_number(record, "since") != 0)) {
            json_object_set_new(record, "since", json_integer(is_wanted ? clock_now() : 0));
            amend(instance, chore, json_incref(record), NULL);
        }
        int lock = is_wanted && is_due(instance, site, chore, record)
                       ? estate_lock(instance->target, chores[chore].lock, 0, NULL)
                       : -1;
        files_close(&lock);
        if (lock >= 0)
            supervisor_run_aside(instance, WORDS("steward", "chore", chores[chore].name));
    }
}

/* Not the count's, which would say the same every five minutes. */
static void write_log(const Instance *instance, Chore chore, const GPtrArray *said,
                      const GError *failure)
{
    g_autofree char *path = logs_path(instance, LOGS_CHORES);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *time = when_format_iso(clock_now());
    FILE *log = chore != CHORE_MEASURE && g_mkdir_with_parents(directory, 0700) == 0
                    ? fopen(path, "ae")
                    : NULL;
    if (!log)
        return;
    for (const char *const *line = words_of(said); *line; line++)
        fprintf(log, "%s %s: %s\n", time, chores[chore].name, *line);
    if (failure)
        fprintf(log, "%s %s failed: %s\n", time, chores[chore].name, failure->message);
    fclose(log);
}

static gboolean run_locked(const Instance *instance, Chore chore, gint64 as_of, GPtrArray *said,
                           GError **error)
{
    json_int_t begun = clock_now();
    g_autoptr(GError) failure = NULL;
    g_autoptr(Site) site = instance_load_site(instance, error);
    g_autoptr(json_t) census = site ? population_load(instance, error) : NULL;
    if (!census || !amend(instance, chore, json_pack("{sI}", "tried", begun), error))
        return FALSE;
    Shift shift = {instance, &(Estate){site, instance->target, census}, as_of, said};
    gboolean is_done = chores[chore].run(&shift, &failure);
    write_log(instance, chore, said, failure);
    if (is_done)
        return amend(instance, chore,
                     json_pack("{sI sI sb}", "begun", begun, "succeeded", (json_int_t)clock_now(),
                               "failed", FALSE),
                     error);
    g_autofree char *cause = g_utf8_make_valid(failure->message, -1);
    g_autoptr(json_t) detail = json_pack("{ss}", "cause", cause);
    g_autofree char *name = g_strconcat(chores[chore].name, "-failure", NULL);
    estate_save(instance->target, ESTATE_PRIVATE, name, detail, NULL);
    amend(instance, chore, json_pack("{sb}", "failed", TRUE), NULL);
    return error_fail(error, "the %s failed: %s", chores[chore].what, cause);
}

gboolean chores_run(const Instance *instance, Chore chore, gint64 as_of, GPtrArray *said,
                    GError **error)
{
    files_autoclose int lock = estate_lock(instance->target, chores[chore].lock, 1, NULL);
    if (lock < 0) {
        g_printerr("Waiting for the %s that is under way.\n", chores[chore].lock);
        lock = estate_lock(instance->target, chores[chore].lock, DAY, error);
    }
    return lock >= 0 && run_locked(instance, chore, as_of, said, error);
}

gboolean chores_run_named(const Instance *instance, const char *name, GError **error)
{
    g_autoptr(GPtrArray) said = words_new();
    for (Chore chore = 0; chore < CHORE_COUNT; chore++) {
        files_autoclose int lock = g_str_equal(chores[chore].name, name)
                                       ? estate_lock(instance->target, chores[chore].lock, 0, NULL)
                                       : -1;
        if (lock >= 0)
            return run_locked(instance, chore, 0, said, error);
    }
    return TRUE;
}

static void check_chore(const Instance *instance, Chore chore, GPtrArray *faults)
{
    g_autoptr(json_t) record = load(instance, chore);
    g_autofree char *name = g_strconcat(chores[chore].name, "-failure", NULL);
    g_autoptr(json_t) detail = estate_load(instance->target, ESTATE_PRIVATE, name, NULL);
    g_autofree char *remedy =
        g_strdup_printf("run '%s' on the head%s", chores[chore].command,
                        object_flag(record, "failed") ? " once that is mended" : "");
    gint64 succeeded = object_number(record, "succeeded");
    gint64 last = MAX(succeeded, object_number(record, "since"));
    g_autofree char *then = when_format(last);
    const char *cause = object_text(detail, "cause");
    if (object_flag(record, "failed"))
        faults_add(faults, chores[chore].name, remedy, "the last %s failed%s%s", chores[chore].what,
                   *cause ? ": " : "", cause);
    else if (last && clock_now() - last > chores[chore].period + LATENESS)
        faults_add(faults, chores[chore].name, remedy, "the %s is stale: there was none since %s",
                   chores[chore].what, then);
}

void chores_check(const Instance *instance, const Site *site, GPtrArray *faults)
{
    for (Chore chore = 0; chore < CHORE_COUNT; chore++)
        if (chores[chore].is_wanted(site, instance->target))
            check_chore(instance, chore, faults);
    g_autoptr(json_t) summaries = quota_load_summary(instance->target);
    for (guint i = 0; i < site->areas->len; i++) {
        const json_t *summary =
            json_object_get(summaries, ((const StorageArea *)site->areas->pdata[i])->name);
        if (*object_text(summary, "fault"))
            faults_add(faults, "quota", object_text(summary, "remedy"), "%s",
                       object_text(summary, "fault"));
    }
}
