#include "cluster/salvage.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/share.h"
#include "base/text.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/forgotten.h"
#include "cluster/link.h"
#include "cluster/logs.h"
#include "cluster/supervisor.h"
#include "slurm/control.h"
#include "slurm/jobs.h"
#include "slurm/remains.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SALVAGE_DIR "salvage"
#define RUNNING_FILE                                                                               \
    SALVAGE_DIR "/slurmctld" /* share/service/finish removes it after a clean end */
/* Until a salvage is done: its "cause" and time "at", the "first_id", and the jobs' "events". For a
 * restore also the backup's time "made" and "last_id", and the jobs that nodes have "seen". */
#define CASE_FILE SALVAGE_DIR "/case"
#define FORMAT 1
#define CONF_FILE TARGET_ETC "/salvage.conf"

/* Interactive jobs and tasks of arrays take ids too, and a power cut loses the log that tells. */
#define CRASH_GAP 10000
#define RESTORE_GAP 1000000
/* Ids that lie further on are from before they last wrapped round. */
#define REACH (4 * RESTORE_GAP)

/* For the nodes to report in, and to end the jobs that the controller no longer knows there. */
#define QUIET_SECONDS 8
#define ANSWER_TIMEOUT 120
#define LOCK_TIMEOUT 300

static gboolean write_conf(const Instance *instance, gint64 first_id, gboolean is_closed,
                           GError **error)
{
    const Target *target = instance->target;
    g_autofree char *usual =
        target_path(target, target->owner ? TARGET_ETC "/slurm.conf" : TARGET_CONTROLLER_CONF);
    g_autofree char *first =
        g_strdup_printf("%u", first_id < REMAINS_MAX_ID - CRASH_GAP ? (guint)first_id : 1);
    g_autofree char *text =
        share_fill("slurm/salvage.conf", WORDS("STATE", is_closed ? "DOWN" : "UP", "USUAL", usual,
                                               "FIRST", first, "MAX", G_STRINGIFY(REMAINS_MAX_ID)));
    g_autofree char *path = instance_path(instance, CONF_FILE);
    return files_write(path, text, 0644, error);
}

static json_t *open_case(const char *cause)
{
    return json_pack("{ss sI s{}}", "cause", cause, "at", (json_int_t)clock_now(), "events");
}

/* Links each job that is newer than the saved state, and raises *HIGHEST to their ids. */
static gboolean keep_scripts(const Instance *instance, const char *state, guint32 *highest,
                             GError **error)
{
    guint32 saved = *highest;
    g_autoptr(GPtrArray) jobs = remains_list_jobs(state);
    for (const char *const *job = words_of(jobs); *job; job++) {
        guint32 id = remains_id_of(*job);
        if (id <= saved || (saved && id > saved + REACH))
            continue;
        *highest = MAX(*highest, id);
        g_autofree char *home = g_strdup_printf("%s/" FORGOTTEN_DIR "/%u", instance->dir, id);
        if (!files_make_dir(home, 0700, NULL, error))
            return FALSE;
        for (const char *const *name = WORDS("environment", "script"); *name; name++) {
            g_autofree char *from = g_build_filename(*job, *name, NULL);
            g_autofree char *to = g_build_filename(home, *name, NULL);
            if (link(from, to) < 0 && errno != EEXIST && errno != ENOENT)
                return error_errno(error, "cannot keep %s", from);
        }
    }
    return TRUE;
}

/* The log knows of starts and exits, and the accounting of cancels and timeouts. An end that an
 * unfinished salvage knows stays: the controller may have requeued the job since. */
static guint32 gather_events(const Instance *instance, guint32 last, gint64 saved, json_t *known)
{
    g_autoptr(json_t) events = json_object();
    g_autoptr(GBytes) log = logs_recent(instance, service_name(SERVICE_SLURMCTLD));
    guint32 highest = remains_read_log(g_bytes_get_data(log, NULL), g_bytes_get_size(log),
                                       last ? last + REACH : REMAINS_MAX_ID, events);
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) endings = saved && supervisor_service_is_ready(instance, SERVICE_SLURMDBD)
                                    ? jobs_list_endings(env, saved - QUIET_SECONDS)
                                    : NULL;
    const char *job = NULL;
    json_t *value = NULL;
    json_object_foreach (endings, job, value)
        if (!remains_has_ended(object_text(events, job)) &&
            !g_str_equal(object_text(events, job), "waiting"))
            json_object_set_new(events, job, json_sprintf("as %s", json_string_value(value)));
    json_object_foreach (events, job, value)
        if (!remains_has_ended(object_text(known, job)))
            json_object_set(known, job, value);
    return highest;
}

static int lock_case(const Instance *instance, GError **error)
{
    g_autofree char *directory = instance_path(instance, SALVAGE_DIR);
    g_autofree char *jobs = instance_path(instance, FORGOTTEN_DIR);
    return files_make_dir(directory, 0700, NULL, error) && files_make_dir(jobs, 0700, NULL, error)
               ? files_lock(directory, LOCK_TIMEOUT, error)
               : -1;
}

gboolean salvage_prepare(const Instance *instance, char **conf, GError **error)
{
    g_autofree char *state = instance_path(instance, "controller");
    g_autofree char *running = instance_path(instance, RUNNING_FILE);
    g_autofree char *path = instance_path(instance, CASE_FILE);
    files_autoclose int lock = lock_case(instance, error);
    gint64 saved = 0;
    guint32 last = remains_find_last_id(state, &saved);
    guint32 highest = last;
    if (lock < 0 || !keep_scripts(instance, state, &highest, error))
        return FALSE;
    g_autoptr(json_t) record = files_load_json(path, FORMAT, NULL);
    /* On a full disk even a clean end saves nothing. */
    if (!record && highest == last && access(running, F_OK) < 0)
        return files_store(running, "", 0, 0600, error);
    if (!record)
        record = open_case("crash");
    guint32 logged = gather_events(instance, last, saved, json_object_get(record, "events"));
    json_int_t first = MAX(object_number(record, "first_id"), MAX(highest, logged) + CRASH_GAP);
    json_object_set_new(record, "first_id", json_integer(first));
    *conf = target_path(instance->target, CONF_FILE);
    return files_save_json(path, FORMAT, record, error) &&
           files_store(running, "", 0, 0600, error) && write_conf(instance, first, TRUE, error);
}

gboolean salvage_expect_restore(const Instance *instance, gint64 made, guint32 issued,
                                GError **error)
{
    g_autofree char *state = instance_path(instance, "controller");
    g_autofree char *path = instance_path(instance, CASE_FILE);
    files_autoclose int lock = lock_case(instance, error);
    g_autoptr(json_t) earlier = files_load_json(path, FORMAT, NULL);
    g_autoptr(json_t) record = open_case("restore");
    json_int_t last = remains_find_last_id(state, NULL);
    json_int_t first = MAX(last + RESTORE_GAP, issued + CRASH_GAP);
    json_object_update(json_object_get(record, "events"), json_object_get(earlier, "events"));
    json_object_update_new(record, json_pack("{sI sI sI}", "made", (json_int_t)made, "last_id",
                                             last, "first_id", first));
    return lock >= 0 && files_save_json(path, FORMAT, record, error);
}

json_t *salvage_recall(const Instance *instance, gint64 since)
{
    json_t *jobs = json_object();
    for (const char *const *name = WORDS("log/steps/previous", "log/steps/current"); *name;
         name++) {
        g_autofree char *path = instance_path(instance, *name);
        g_autoptr(GMappedFile) log = g_mapped_file_new(path, FALSE, NULL);
        if (log)
            remains_read_node_log(g_mapped_file_get_contents(log), g_mapped_file_get_length(log),
                                  since, jobs);
    }
    return json_pack("{so}", "jobs", jobs);
}

/* A requeued job may have run on several nodes, and the last one counts. */
static void hear(json_t *record, const json_t *reply)
{
    json_t *seen = json_object_get(record, "seen");
    const char *id = NULL;
    json_t *job = NULL;
    json_object_foreach (json_object_get(reply, "jobs"), id, job) {
        if (!text_matches(id, "^\\d{1,9}\\z") ||
            object_number(job, "at") < object_number(json_object_get(seen, id), "at"))
            continue;
        json_int_t beyond = text_number(id) + CRASH_GAP;
        json_object_set(seen, id, job);
        json_object_set(json_object_get(record, "events"), id, json_object_get(job, "event"));
        json_object_set_new(record, "first_id",
                            json_integer(MAX(object_number(record, "first_id"), beyond)));
    }
}

gboolean salvage_ask_nodes(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, CASE_FILE);
    g_autoptr(json_t) record = files_load_json(path, FORMAT, NULL);
    if (!json_object_get(record, "made") || json_object_get(record, "seen"))
        return TRUE;
    json_int_t since = object_number(record, "made") - QUIET_SECONDS;
    g_autoptr(GPtrArray) answers =
        link_ask_all(instance, "recall", json_pack("{sI}", "since", since), LINK_QUICK);
    g_autoptr(json_t) own = salvage_recall(instance, since);
    json_object_set_new(record, "seen", json_object());
    hear(record, own);
    for (guint i = 0; i < answers->len; i++)
        hear(record, ((const LinkAnswer *)answers->pdata[i])->reply);
    return files_save_json(path, FORMAT, record, error);
}

static json_t *new_notice(const json_t *record, const char *job, const char *kind, json_int_t uid,
                          const char *name, const char *fate)
{
    return json_pack("{ss ss sI so ss sO sO}", "job", job, "kind", kind, "uid", uid, "name",
                     object_from_bytes(name), "fate", fate, "cause",
                     json_object_get(record, "cause"), "at", json_object_get(record, "at"));
}

/* The notice comes before the hold, which the next salvage would take for the owner's. */
static gboolean mend_known(const Instance *instance, char **env, const json_t *record,
                           const json_t *tasks, GError **error)
{
    g_autoptr(GPtrArray) waiting = words_new();
    g_autoptr(GPtrArray) running = words_new();
    g_autoptr(GPtrArray) cancelled = words_new();
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        const char *id = object_text(task, "id");
        const char *event = object_text(json_object_get(record, "events"), id);
        gboolean waits = text_matches(object_text(task, "state"), "^(PENDING|COMPLETING)");
        gboolean has_ended = remains_has_ended(event);
        if (has_ended ? !waits && !g_str_equal(object_text(task, "state"), "RUNNING")
                      : !g_str_equal(object_text(task, "state"), "PENDING") ||
                            !g_str_equal(event, "started"))
            continue;
        if (g_str_equal(event, "as CANCELLED")) {
            words_add(cancelled, "%s", id);
            continue;
        }
        if (!forgotten_put(instance,
                           new_notice(record, id, has_ended ? "ended" : "restarted",
                                      object_number(task, "uid"), object_text(task, "name"), event),
                           error))
            return FALSE;
        if (has_ended)
            words_add(waits ? waiting : running, "%s", id);
    }
    jobs_cancel(env, cancelled, FALSE);
    jobs_hold(env, waiting, FALSE);
    jobs_hold(env, running, TRUE);
    return TRUE;
}

/* By the number of each job: its own event, or what became of its tasks. */
static json_t *sum_up(json_t *events)
{
    json_t *fates = json_object();
    const char *job = NULL;
    json_t *event = NULL;
    json_object_foreach (events, job, event) {
        g_autofree char *number = g_strndup(job, strcspn(job, "_+"));
        if (strchr(job, '_') && remains_has_ended(json_string_value(event)))
            json_object_set_new(fates, number, json_string("at least in some of its tasks"));
        else if (!remains_has_ended(object_text(fates, number)))
            json_object_set(fates, number, event);
    }
    return fates;
}

static gboolean report_kept(const Instance *instance, const json_t *record, const json_t *known,
                            const json_t *fates, GError **error)
{
    g_autofree char *directory = instance_path(instance, FORGOTTEN_DIR);
    g_autoptr(GPtrArray) jobs = files_list(directory);
    for (const char *const *job = words_of(jobs); *job; job++) {
        g_autofree char *home = g_build_filename(directory, *job, NULL);
        g_autoptr(GPtrArray) files = files_list(home);
        if (words_contain(files, "notice"))
            continue;
        g_autoptr(GPtrArray) environment = forgotten_environment(instance, *job);
        g_autoptr(GPtrArray) submission = forgotten_read_submission(environment);
        /* Slurm had saved it after all, or had not yet answered sbatch. */
        if (json_object_get(known, *job) || !submission->len || !words_contain(files, "script")) {
            files_remove_tree(home, NULL);
            continue;
        }
        const char *name = g_environ_getenv((char **)environment->pdata, "SLURM_JOB_NAME");
        json_t *notice = new_notice(record, *job, "lost", text_number(submission->pdata[0]),
                                    name ? name : "", object_text(fates, *job));
        json_object_set_new(notice, "has_script", json_true());
        if (!forgotten_put(instance, notice, error))
            return FALSE;
    }
    return TRUE;
}

/* After a restore only the nodes know what has run since the backup. */
static gboolean report_witnessed(const Instance *instance, const json_t *record,
                                 const json_t *known, GError **error)
{
    const char *id = NULL;
    json_t *job = NULL;
    json_object_foreach (json_object_get(record, "seen"), id, job)
        if (text_number(id) > object_number(record, "last_id") && !json_object_get(known, id) &&
            !forgotten_put(instance,
                           new_notice(record, id, "lost", object_number(job, "uid"), "",
                                      object_text(job, "event")),
                           error))
            return FALSE;
    return !json_object_get(record, "made") ||
           forgotten_put_gap(instance, object_number(record, "last_id"),
                             object_number(record, "first_id"), object_number(record, "made"),
                             error);
}

static gboolean mend(const Instance *instance, char **env, const json_t *record, GError **error)
{
    g_autoptr(json_t) tasks = jobs_list_tasks(env, error);
    g_autoptr(json_t) fates = sum_up(json_object_get(record, "events"));
    g_autoptr(json_t) known = json_object();
    for (size_t i = 0; i < json_array_size(tasks); i++)
        for (const char *const *key = WORDS("id", "number"); *key; key++)
            json_object_set_new(known, object_text(json_array_get(tasks, i), *key), json_true());
    if (!tasks || !report_kept(instance, record, known, fates, error) ||
        !report_witnessed(instance, record, known, error) ||
        !mend_known(instance, env, record, tasks, error))
        return FALSE;
    if (supervisor_service_is_ready(instance, SERVICE_SLURMDBD))
        jobs_close_runaways(env);
    g_autoptr(GPtrArray) closed = slurm_list_partitions(env, FALSE, error);
    return closed && slurm_set_partitions(env, closed, TRUE, error);
}

/* Gives the process that has answered for long enough, or 0. */
static pid_t await_quiet(const Instance *instance, char **env, const char *path)
{
    pid_t answering = 0;
    gint64 since = 0;
    for (Wait wait = wait_begin(ANSWER_TIMEOUT + instance->patience);
         access(path, F_OK) == 0 && wait_again(&wait);) {
        pid_t pid = supervisor_service_pid(instance, SERVICE_SLURMCTLD);
        if (pid != answering) {
            answering =
                supervisor_service_is_ready(instance, SERVICE_SLURMCTLD) && slurm_ping(env, NULL)
                    ? pid
                    : 0;
            since = g_get_monotonic_time();
        }
        if (answering && g_get_monotonic_time() - since >= QUIET_SECONDS * G_TIME_SPAN_SECOND)
            return answering;
    }
    return 0;
}

gboolean salvage_finish(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, CASE_FILE);
    g_auto(GStrv) env = instance_plain_environment(instance);
    for (pid_t pid; (pid = await_quiet(instance, env, path));) {
        files_autoclose int lock = lock_case(instance, error);
        if (lock < 0)
            return FALSE;
        g_autoptr(json_t) record = files_load_json(path, FORMAT, NULL);
        if (!record || supervisor_service_pid(instance, SERVICE_SLURMCTLD) != pid)
            continue;
        /* A reconfigure reads that file again. */
        if (!mend(instance, env, record, error) ||
            !write_conf(instance, object_number(record, "first_id"), FALSE, error))
            return FALSE;
        if (supervisor_service_pid(instance, SERVICE_SLURMCTLD) == pid)
            unlink(path);
    }
    return access(path, F_OK) < 0 ||
           error_fail(error, "the controller stopped abruptly, and has not answered since");
}
