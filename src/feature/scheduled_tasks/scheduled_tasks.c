#include "feature/scheduled_tasks/scheduled_tasks.h"

#include "feature/backup/backup.h"
#include "feature/head_backup/head_backup.h"
#include "feature/head_backup/head_copies.h"
#include "feature/purge/purge_run.h"
#include "feature/report/report_mail.h"
#include "feature/share/shares.h"
#include "feature/storage/disk_usage.h"
#include "feature/storage/quota.h"
#include "feature/storage/storage_notices.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/words.h"
#include "lib/service/logs.h"
#include "lib/service/supervisor.h"
#include "lib/state/user_directory_file.h"

#include <stdio.h>

#define MINUTE ((gint64)DURATION_MINUTE)
#define HOUR ((gint64)DURATION_HOUR)
#define DAY ((gint64)DURATION_DAY)
#define RETRY (4 * HOUR)
#define LATENESS (12 * HOUR)

/* This is what a task's function is given. SAID collects the lines of its report. */
typedef struct {
    const Instance *instance;
    const StorageContext *storage;
    gint64 as_of;
    GPtrArray *said;
} TaskContext;

static gboolean has_limits(const Site *site, const Machine *machine)
{
    g_autoptr(json_t) summary = quota_load_summary(machine);
    return site && json_object_size(summary) > 0;
}

static gboolean has_purge(const Site *site, G_GNUC_UNUSED const Machine *machine)
{
    for (guint i = 0; i < site->areas->len; i++)
        if (((const StorageArea *)site->areas->pdata[i])->purge_after)
            return TRUE;
    return FALSE;
}

static gboolean has_backups(const Site *site, G_GNUC_UNUSED const Machine *machine)
{
    return site_has_backups(site);
}

static gboolean uses_restic(const Site *site, G_GNUC_UNUSED const Machine *machine)
{
    return site_uses_restic(site);
}

static gboolean is_shared(G_GNUC_UNUSED const Site *site, const Machine *machine)
{
    return machine->platform->has_root_daemons;
}

static gboolean has_other_machines(G_GNUC_UNUSED const Site *site, const Machine *machine)
{
    return machine->members->len > 1;
}

static gboolean count_and_warn(const TaskContext *context, gboolean afresh, GError **error)
{
    if (!quota_apply(context->storage, afresh, context->said, error))
        return FALSE;
    if (!quota_repair(context->storage, afresh, context->said, error))
        return FALSE;
    g_autoptr(json_t) rows = disk_usage_measure(context->storage, afresh, error);
    if (!rows)
        return FALSE;
    return storage_notices_of_usage(context->instance, context->storage, rows, error);
}

static gboolean measure(const TaskContext *context, GError **error)
{
    return count_and_warn(context, FALSE, error);
}

static gboolean repair(const TaskContext *context, GError **error)
{
    return count_and_warn(context, TRUE, error);
}

static gboolean purge(const TaskContext *context, GError **error)
{
    return purge_run_all(context->instance, context->storage, context->as_of, context->said, error);
}

static gboolean back_up(const TaskContext *context, GError **error)
{
    g_autoptr(Restic) restic =
        restic_open(context->storage->site, context->storage->machine, error);
    if (!restic)
        return FALSE;
    return backup_run(restic, context->storage->machine, context->said, error);
}

static gboolean try_backups(const TaskContext *context, GError **error)
{
    g_autoptr(Restic) restic =
        restic_open(context->storage->site, context->storage->machine, error);
    if (!restic)
        return FALSE;
    return backup_verify(restic, context->storage->machine, context->said, error);
}

static gboolean back_up_head(const TaskContext *context, GError **error)
{
    const StorageContext *storage = context->storage;
    g_autofree char *path = head_backup_make(context->instance, storage->site, error);
    if (!path)
        return FALSE;
    words_add(context->said, "Backed up the head to %s.", path);
    if (!site_has_repository(storage->site))
        return TRUE;
    g_autoptr(Restic) restic = restic_open(storage->site, storage->machine, error);
    if (!restic)
        return FALSE;
    if (!backup_send_head(restic, storage->machine, path, error))
        return FALSE;
    words_add(context->said, "Sent that to the site's repository%s.",
              restic->is_stand_in ? "'s stand-in" : "");
    return TRUE;
}

static gboolean copy_head(const TaskContext *context, GError **error)
{
    return head_copies_update(context->instance, context->storage->site, context->said, error);
}

static gboolean has_shares(G_GNUC_UNUSED const Site *site, const Machine *machine)
{
    return shares_exist(machine);
}

static gboolean guard_shares(const TaskContext *context, G_GNUC_UNUSED GError **error)
{
    shares_guard(context->storage, context->said);
    return TRUE;
}

static gboolean mails_reports(const Site *site, G_GNUC_UNUSED const Machine *machine)
{
    return report_mail_is_wanted(site);
}

static gboolean mail_reports(const TaskContext *context, GError **error)
{
    return report_mail_send_due(context->instance, context->storage->site, context->said, error);
}

static const struct {
    const char *name;
    const char *lock;
    gint64 period;
    gboolean (*is_wanted)(const Site *site, const Machine *machine);
    gboolean (*run)(const TaskContext *context, GError **error);
    const char *what;
    const char *command;
} tasks[] = {
    {"measure", "measure", 5 * MINUTE, has_limits, measure, "count of usage", "tarn quota update"},
    {"repair", "measure", DAY, has_limits, repair, "repair of quotas", "tarn quota update"},
    {"purge", "purge", DAY, has_purge, purge, "purge", "tarn purge"},
    {"backup", "backup", DAY, has_backups, back_up, "backup", "tarn backup"},
    {"trial", "backup", 7 * DAY, uses_restic, try_backups, "trial restore", "tarn backup test"},
    {"head", "head", HOUR, is_shared, back_up_head, "backup of the head", "tarn head backup"},
    {"copy", "head", 2 * MINUTE, has_other_machines, copy_head, "copy of the head's backup",
     "tarn head backup"},
    {"sharing", "sharing", MINUTE, has_shares, guard_shares, "check of shared directories",
     "tarn share list"},
    {"report", "report", DAY, mails_reports, mail_reports, "mailing of reports",
     "tarn report --mail"},
};

/* A task's public record says "since" when the task is wanted, when it was last "tried", when its
 * last successful run was "begun" and had "succeeded", and whether its last run "failed". */
static json_t *load_record(const Instance *instance, ScheduledTask task)
{
    json_t *record =
        storage_context_load(instance->machine, STORAGE_CONTEXT_PUBLIC, tasks[task].name, NULL);
    return record ? record : json_object();
}

static gboolean update_record(const Instance *instance, ScheduledTask task, json_t *changes,
                              GError **error)
{
    g_autoptr(json_t) record = load_record(instance, task);
    json_object_update_new(record, changes);
    return storage_context_save(instance->machine, STORAGE_CONTEXT_PUBLIC, tasks[task].name, record,
                                error);
}

gboolean scheduled_tasks_has_failed(const Instance *instance, ScheduledTask task)
{
    g_autoptr(json_t) record = load_record(instance, task);
    return object_flag(record, "failed");
}

gint64 scheduled_tasks_last_success(const Instance *instance, ScheduledTask task)
{
    g_autoptr(json_t) record = load_record(instance, task);
    return object_number(record, "succeeded");
}

/* Returns the last time that the site's hour for nightly work struck. */
static gint64 last_night(const Site *site, gint64 now)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(now);
    gint64 hours = (g_date_time_get_hour(time) + 24 - (gint64)site->backup.hour) % 24;
    return now - hours * HOUR - g_date_time_get_minute(time) * MINUTE -
           g_date_time_get_second(time);
}

/* A record from the future, after the clock was set back, holds nothing up. */
gboolean scheduled_tasks_is_due(ScheduledTask task, const ScheduleFacts *facts)
{
    gint64 period = tasks[task].period;
    gboolean is_retry = facts->tried != facts->begun;
    if (is_retry && ABS(facts->now - facts->tried) < MIN(period, RETRY))
        return FALSE;
    if (task == TASK_VERIFY_BACKUP && !facts->has_backup)
        return FALSE;
    gint64 last = MAX(facts->begun, facts->wanted_since);
    if (period == DAY)
        return last < facts->last_night || last > facts->now;
    /* The head's backup and its copies wait one period at first. The other tasks start at once. */
    gboolean waits_at_first = task == TASK_HEAD || task == TASK_COPY;
    return ABS(facts->now - (waits_at_first ? last : facts->begun)) >= period;
}

static gboolean is_due(const Instance *instance, const Site *site, ScheduledTask task,
                       const json_t *record)
{
    gint64 now = clock_now();
    const ScheduleFacts facts = {
        .now = now,
        .last_night = last_night(site, now),
        .wanted_since = object_number(record, "since"),
        .tried = object_number(record, "tried"),
        .begun = object_number(record, "begun"),
        .has_backup = task == TASK_VERIFY_BACKUP && backup_has_begun(instance->machine),
    };
    return scheduled_tasks_is_due(task, &facts);
}

static gboolean is_running(const Instance *instance, ScheduledTask task)
{
    files_autoclose int lock = storage_context_lock(instance->machine, tasks[task].lock, 0, NULL);
    return lock < 0;
}

/* Each task's process is marked as a service, so that `tarn down` ends it. */
void scheduled_tasks_start_due(const Instance *instance, const Site *site)
{
    if (has_purge(site, instance->machine))
        purge_run_watch_clock(instance->machine);
    for (ScheduledTask task = 0; task < TASK_COUNT; task++) {
        g_autoptr(json_t) record = load_record(instance, task);
        gboolean is_wanted = tasks[task].is_wanted(site, instance->machine);
        if (is_wanted != (object_number(record, "since") != 0)) {
            json_object_set_new(record, "since", json_integer(is_wanted ? clock_now() : 0));
            update_record(instance, task, json_incref(record), NULL);
        }
        if (!is_wanted || !is_due(instance, site, task, record))
            continue;
        if (!is_running(instance, task))
            supervisor_run_background(instance, WORDS("tarn-monitor", "task", tasks[task].name));
    }
}

/* The count of usage is not logged, since it would say the same every five minutes. */
static void write_log(const Instance *instance, ScheduledTask task, const GPtrArray *said,
                      const GError *failure)
{
    g_autofree char *path = logs_path(instance, LOGS_SCHEDULED_TASKS);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *time = datetime_format_iso(clock_now());
    if (task == TASK_MEASURE)
        return;
    if (g_mkdir_with_parents(directory, 0700) < 0)
        return;
    FILE *log = fopen(path, "ae");
    if (!log)
        return;
    for (const char *const *line = words_of(said); *line; line++)
        fprintf(log, "%s %s: %s\n", time, tasks[task].name, *line);
    if (failure)
        fprintf(log, "%s %s failed: %s\n", time, tasks[task].name, failure->message);
    fclose(log);
}

static gboolean run_locked(const Instance *instance, ScheduledTask task, gint64 as_of,
                           GPtrArray *said, GError **error)
{
    json_int_t begun = clock_now();
    g_autoptr(GError) failure = NULL;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, error);
    if (!user_directory)
        return FALSE;
    if (!update_record(instance, task, json_pack("{sI}", "tried", begun), error))
        return FALSE;
    TaskContext context = {instance, &(StorageContext){site, instance->machine, user_directory},
                           as_of, said};
    gboolean is_done = tasks[task].run(&context, &failure);
    write_log(instance, task, said, failure);
    if (is_done)
        return update_record(instance, task,
                             json_pack("{sI sI sb}", "begun", begun, "succeeded",
                                       (json_int_t)clock_now(), "failed", FALSE),
                             error);
    g_autofree char *cause = g_utf8_make_valid(failure->message, -1);
    g_autoptr(json_t) detail = json_pack("{ss}", "cause", cause);
    g_autofree char *name = g_strconcat(tasks[task].name, "-failure", NULL);
    storage_context_save(instance->machine, STORAGE_CONTEXT_PRIVATE, name, detail, NULL);
    update_record(instance, task, json_pack("{sb}", "failed", TRUE), NULL);
    return error_fail(error, "the %s failed: %s", tasks[task].what, cause);
}

gboolean scheduled_tasks_run(const Instance *instance, ScheduledTask task, gint64 as_of,
                             GPtrArray *said, GError **error)
{
    files_autoclose int lock = storage_context_lock(instance->machine, tasks[task].lock, 1, NULL);
    if (lock < 0) {
        g_printerr("Waiting for the %s that is under way.\n", tasks[task].lock);
        lock = storage_context_lock(instance->machine, tasks[task].lock, DAY, error);
    }
    if (lock < 0)
        return FALSE;
    return run_locked(instance, task, as_of, said, error);
}

gboolean scheduled_tasks_run_named(const Instance *instance, const char *name, GError **error)
{
    g_autoptr(GPtrArray) said = words_new();
    for (ScheduledTask task = 0; task < TASK_COUNT; task++) {
        if (!g_str_equal(tasks[task].name, name))
            continue;
        files_autoclose int lock =
            storage_context_lock(instance->machine, tasks[task].lock, 0, NULL);
        if (lock >= 0)
            return run_locked(instance, task, 0, said, error);
    }
    return TRUE;
}

static void check_task(const Instance *instance, ScheduledTask task, GPtrArray *faults)
{
    g_autoptr(json_t) record = load_record(instance, task);
    g_autofree char *name = g_strconcat(tasks[task].name, "-failure", NULL);
    g_autoptr(json_t) detail =
        storage_context_load(instance->machine, STORAGE_CONTEXT_PRIVATE, name, NULL);
    g_autofree char *remedy =
        g_strdup_printf("run '%s' on the head%s", tasks[task].command,
                        object_flag(record, "failed") ? " once that is fixed" : "");
    gint64 succeeded = object_number(record, "succeeded");
    gint64 last = MAX(succeeded, object_number(record, "since"));
    g_autofree char *then = datetime_format(last);
    const char *cause = object_text(detail, "cause");
    if (object_flag(record, "failed"))
        faults_add(faults, tasks[task].name, remedy, "the last %s failed%s%s", tasks[task].what,
                   *cause ? ": " : "", cause);
    else if (last && clock_now() - last > tasks[task].period + LATENESS)
        faults_add(faults, tasks[task].name, remedy, "the %s is stale: there was none since %s",
                   tasks[task].what, then);
}

void scheduled_tasks_check(const Instance *instance, const Site *site, GPtrArray *faults)
{
    for (ScheduledTask task = 0; task < TASK_COUNT; task++)
        if (tasks[task].is_wanted(site, instance->machine))
            check_task(instance, task, faults);
    g_autoptr(json_t) summaries = quota_load_summary(instance->machine);
    for (guint i = 0; i < site->areas->len; i++) {
        const json_t *summary =
            json_object_get(summaries, ((const StorageArea *)site->areas->pdata[i])->name);
        if (*object_text(summary, "fault"))
            faults_add(faults, "quota", object_text(summary, "remedy"), "%s",
                       object_text(summary, "fault"));
    }
}
