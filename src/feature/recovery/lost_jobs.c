#include "feature/recovery/lost_jobs.h"

#include "feature/storage/storage_notices.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/slurm/state_files.h"

#include <string.h>
#include <unistd.h>

#define FORMAT 1
/* This file has the range of ids that the last restore skipped. */
#define GAP_FILE "salvage/gap"
#define OPEN_SECONDS (14 * (gint64)DURATION_DAY)
#define KEPT_SECONDS (183 * (gint64)DURATION_DAY)
#define NAME_SHOWN 40
#define LISTED_MAX 50
#define RECOVERY_TIMEOUT 30

static char *job_file_path(const Instance *instance, const char *job, const char *name)
{
    return g_build_filename(instance->dir, LOST_JOBS_DIR, job, name, NULL);
}

/* Returns NULL if the job has no notice, or one that cannot be read. */
static LostJobNotice *load_notice(const Instance *instance, const char *job)
{
    g_autofree char *path = job_file_path(instance, job, "notice");
    g_autoptr(json_t) stored = files_load_json(path, LOST_JOB_FORMAT, NULL);
    if (!stored)
        return NULL;
    g_autoptr(GError) error = NULL;
    LostJobNotice *notice = lost_job_notice_from_json(stored, &error);
    if (!notice)
        g_warning("cannot read %s: %s", path, error->message);
    return notice;
}

static gboolean save_notice(const Instance *instance, const LostJobNotice *notice, GError **error)
{
    g_autofree char *path = job_file_path(instance, notice->job, "notice");
    g_autoptr(json_t) object = lost_job_notice_to_json(notice);
    return files_save_json(path, LOST_JOB_FORMAT, object, error);
}

gboolean lost_jobs_put(const Instance *instance, const LostJobNotice *notice, GError **error)
{
    g_autoptr(LostJobNotice) old = load_notice(instance, notice->job);
    g_autofree char *directory = job_file_path(instance, notice->job, NULL);
    if (old && old->kind == notice->kind)
        return TRUE;
    if (!files_make_dir(directory, 0700, NULL, error))
        return FALSE;
    return save_notice(instance, notice, error);
}

gboolean lost_jobs_put_gap(const Instance *instance, gint64 after, gint64 before, gint64 made,
                           GError **error)
{
    g_autofree char *path = instance_path(instance, GAP_FILE);
    g_autoptr(json_t) gap =
        json_pack("{sI sI sI sI}", "after", (json_int_t)after, "before", (json_int_t)before, "made",
                  (json_int_t)made, "at", (json_int_t)clock_now());
    return files_save_json(path, FORMAT, gap, error);
}

static LostJobNotice *find_in_gap(const Instance *instance, const char *job)
{
    g_autofree char *path = instance_path(instance, GAP_FILE);
    g_autoptr(json_t) gap = files_load_json(path, FORMAT, NULL);
    gint64 id = text_number(job);
    if (id <= object_number(gap, "after") || id >= object_number(gap, "before"))
        return NULL;
    LostJobNotice *notice =
        lost_job_notice_new(job, LOST_JOB_UNKNOWN, "restore", object_number(gap, "at"));
    notice->made = object_number(gap, "made");
    return notice;
}

GPtrArray *lost_jobs_read_submission(const GPtrArray *environment)
{
    GPtrArray *words = words_new();
    const char *const *entry = words_of(environment);
    while (*entry && !g_str_has_prefix(*entry, LOST_JOBS_SUBMISSION))
        entry++;
    g_auto(GStrv) parts = g_strsplit(*entry ? strchr(*entry, '=') + 1 : "", " ", -1);
    for (char **part = parts; *part; part++) {
        char *word = g_uri_unescape_string(*part, NULL);
        g_ptr_array_add(words, word ? word : g_strdup(*part));
    }
    return words;
}

static GBytes *read_kept(const Instance *instance, const char *job, const char *name)
{
    g_autofree char *path = job_file_path(instance, job, name);
    char *bytes = NULL;
    gsize length = 0;
    g_file_get_contents(path, &bytes, &length, NULL);
    return g_bytes_new_take(bytes, length);
}

GPtrArray *lost_jobs_environment(const Instance *instance, const char *job)
{
    g_autoptr(GBytes) bytes = read_kept(instance, job, "environment");
    return state_files_read_environment(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Returns all notices or, unless JOB is empty, only those of that job, its tasks and its array. */
static GPtrArray *list_notices(const Instance *instance, const char *job)
{
    g_autofree char *directory = instance_path(instance, LOST_JOBS_DIR);
    g_autoptr(GPtrArray) names = files_list(directory);
    GPtrArray *notices = lost_job_notice_list_new();
    for (const char *const *name = words_of(names); *name; name++) {
        gsize shared = MIN(strlen(*name), strlen(job));
        if (*job && (strncmp(*name, job, shared) != 0 || !strchr("_+", (*name)[shared]) ||
                     !strchr("_+", job[shared])))
            continue;
        LostJobNotice *notice = load_notice(instance, *name);
        if (notice)
            g_ptr_array_add(notices, notice);
    }
    return notices;
}

static char *encode_kept(const Instance *instance, const char *job, const char *name)
{
    g_autoptr(GBytes) bytes = read_kept(instance, job, name);
    gsize length = 0;
    const char *data = g_bytes_get_data(bytes, &length);
    /* Slurm stores a script with the NUL that ends it. */
    if (data && g_str_equal(name, "script"))
        length = strnlen(data, length);
    return g_base64_encode((const guchar *)data, length);
}

/* After a crash, a job that may be lost has a directory from before the controller starts again,
 * and gets its notice some seconds later. After a restore, any job may be lost. */
static gboolean is_recovering(const Instance *instance, const char *job)
{
    g_autofree char *path = instance_path(instance, STATE_RECOVERY_CASE);
    g_autoptr(json_t) record = files_load_json(path, FORMAT, NULL);
    if (!record)
        return FALSE;
    if (!*job || json_object_get(record, "made"))
        return TRUE;
    g_autofree char *number = g_strndup(job, strspn(job, G_CSET_DIGITS));
    g_autofree char *script = job_file_path(instance, number, "script");
    g_autofree char *notice = job_file_path(instance, number, "notice");
    return access(script, F_OK) == 0 && access(notice, F_OK) < 0;
}

/* Does what QUERY asks of the NOTICE that it names, for that job's owner. */
static gboolean serve_owner(const Instance *instance, const LostJobsQuery *query,
                            LostJobNotice *notice, GError **error)
{
    if (query->again && text_matches(query->again, "^\\d{1,9}\\z")) {
        g_free(notice->again);
        notice->again = g_strdup(query->again);
        if (!save_notice(instance, notice, error))
            return FALSE;
    }
    if (query->whole) {
        notice->script = encode_kept(instance, notice->job, "script");
        notice->environment = encode_kept(instance, notice->job, "environment");
    }
    return TRUE;
}

static GPtrArray *find_notices(const Instance *instance, uid_t uid, const LostJobsQuery *query,
                               gboolean *recovering, GError **error)
{
    const char *job = query->job ? query->job : "";
    /* This comes first, so that a recovery cannot finish unseen after the notices were listed. */
    *recovering = is_recovering(instance, job);
    g_autoptr(GPtrArray) notices = list_notices(instance, job);
    g_autoptr(GPtrArray) given = lost_job_notice_list_new();
    for (guint i = 0; i < notices->len; i++) {
        LostJobNotice *notice = notices->pdata[i];
        gboolean is_own = notice->uid == uid;
        if (is_own && g_str_equal(notice->job, job) && !serve_owner(instance, query, notice, error))
            return NULL;
        if (is_own || *job)
            g_ptr_array_add(given, g_steal_pointer(&notices->pdata[i]));
    }
    LostJobNotice *unknown = given->len ? NULL : find_in_gap(instance, job);
    if (unknown)
        g_ptr_array_add(given, unknown);
    return g_steal_pointer(&given);
}

json_t *lost_jobs_answer(const Instance *instance, uid_t uid, const LostJobsQuery *query,
                         GError **error)
{
    gboolean recovering = FALSE;
    g_autoptr(GPtrArray) notices = find_notices(instance, uid, query, &recovering, error);
    if (!notices)
        return NULL;
    return json_pack("{so sb}", "jobs", lost_job_notice_list_to_json(notices), "recovering",
                     recovering);
}

static GPtrArray *ask(const Instance *instance, const LostJobsQuery *query, gboolean *recovering,
                      GError **error)
{
    if (!instance->machine->platform->has_root_daemons ||
        (instance->machine->is_head && geteuid() == 0))
        return find_notices(instance, geteuid(), query, recovering, error);
    json_t *args = json_pack("{ss* ss* so*}", "job", query->job, "again", query->again, "whole",
                             query->whole ? json_true() : NULL);
    g_autoptr(json_t) reply = rpc_storaged(instance, "lost jobs", args, error);
    if (!reply)
        return NULL;
    *recovering = object_flag(reply, "recovering");
    g_autoptr(GPtrArray) notices = lost_job_notice_list_new();
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        LostJobNotice *notice = lost_job_notice_from_json(json_array_get(jobs, i), error);
        if (!notice) {
            g_prefix_error(error, "cannot read the head's notice about a lost job: ");
            return NULL;
        }
        g_ptr_array_add(notices, notice);
    }
    return g_steal_pointer(&notices);
}

GPtrArray *lost_jobs_ask(const Instance *instance, const LostJobsQuery *query, GError **error)
{
    gboolean recovering = FALSE;
    return ask(instance, query, &recovering, error);
}

GPtrArray *lost_jobs_await(const Instance *instance, const LostJobsQuery *query, GError **error)
{
    for (Wait wait = wait_begin(RECOVERY_TIMEOUT); wait_again(&wait); sleep(1)) {
        gboolean recovering = FALSE;
        g_autoptr(GPtrArray) notices = ask(instance, query, &recovering, error);
        if (!notices || !recovering)
            return g_steal_pointer(&notices);
    }
    error_of_kind(error, TARN_ERROR_UNREACHABLE,
                  "Slurm's controller is recovering from a failure, and it is not yet known which "
                  "jobs it has lost; try again in a minute");
    return NULL;
}

gboolean lost_jobs_is_lost(const LostJobNotice *notice)
{
    return notice && (notice->kind == LOST_JOB_LOST || notice->kind == LOST_JOB_UNKNOWN);
}

static void explain_loss(GString *text, const LostJobNotice *notice)
{
    const char *outcome = notice->outcome;
    if (state_files_has_ended(outcome))
        g_string_append_printf(text, " It had already ended, %s.", outcome);
    else if (g_str_equal(outcome, "started"))
        g_string_append(text, " It had started, and runs no more.");
    if (notice->again)
        g_string_append_printf(text, " It was submitted again as job %s.", notice->again);
    else if (notice->has_script)
        g_string_append_printf(text,
                               READER_ENDING(" Its script is kept",
                                             "; to submit it again: tarn resubmit %s",
                                             ", so it can be resubmitted."),
                               notice->job);
    else
        g_string_append(text, " Submit it again if you need it.");
}

char *lost_jobs_explain(const LostJobNotice *notice)
{
    const char *job = notice->job;
    g_autofree char *name = text_excerpt(notice->name, NAME_SHOWN);
    g_autofree char *moment = datetime_format(notice->at);
    g_autofree char *cause = g_strdup_printf(g_str_equal(notice->cause, "restore")
                                                 ? "the head was restored from a backup (%s)"
                                                 : "the controller stopped abruptly (%s)",
                                             moment);
    GString *text = g_string_new(NULL);
    g_string_printf(text, *name ? "Job %s (%s) " : "Job %s%s ", job, name);
    if (notice->kind == LOST_JOB_LOST) {
        g_string_append_printf(text, "was lost when %s.", cause);
        explain_loss(text, notice);
    } else if (notice->kind == LOST_JOB_UNKNOWN) {
        g_autofree char *made = datetime_format(notice->made);
        g_string_append_printf(text,
                               "was lost when %s, like all that were submitted after %s. Submit it "
                               "again if you need it.",
                               cause, made);
    } else if (notice->kind == LOST_JOB_ENDED) {
        g_string_append_printf(
            text,
            READER_ENDING("had ended, %s, but Slurm forgot that when %s. It was held, so that it "
                          "does not run twice",
                          ": 'scancel %s' drops it, and 'scontrol release %s' runs it again.",
                          ". Cancel it to drop it, or release it to run it again."),
            notice->outcome, cause, job, job);
    } else if (notice->kind == LOST_JOB_CUT_OFF) {
        g_string_append_printf(
            text,
            READER_ENDING("was running under an older Slurm when %s, and the new one cannot follow "
                          "it. It may run to its end all the same, so look at its output. If it "
                          "can be requeued, it was held",
                          ": 'scancel %s' drops it, and 'scontrol release %s' runs it again.",
                          ". Cancel it to drop it, or release it to run it again."),
            cause, job, job);
    } else {
        g_string_append_printf(
            text,
            "had started, but Slurm forgot that when %s, and so runs it from the start again.",
            cause);
    }
    return g_string_free(text, FALSE);
}

gboolean lost_jobs_is_open(const LostJobNotice *notice)
{
    return !notice->again && clock_now() - notice->at < OPEN_SECONDS;
}

static gboolean mail_owner(const Instance *instance, const char *user, const GPtrArray *notices,
                           GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    /* The mail links to the portal if there is one, and has the commands after that. */
    gboolean was_in_portal = reader_is_in_portal();
    reader_set_in_portal(instance->machine->portal_port != 0);
    for (guint i = 0; i < MIN(notices->len, LISTED_MAX); i++) {
        g_autofree char *line = lost_jobs_explain(notices->pdata[i]);
        g_string_append_printf(text, "%s\n\n", line);
    }
    reader_set_in_portal(was_in_portal);
    if (notices->len > LISTED_MAX)
        g_string_append_printf(text, "There are %u more.\n\n", notices->len - LISTED_MAX);
    g_autoptr(json_t) reply = rpc_accountd(
        instance, "job loss", json_pack("{ss ss}", "user", user, "list", text->str), error);
    if (!reply)
        return FALSE;
    for (guint i = 0; i < notices->len; i++) {
        LostJobNotice *notice = notices->pdata[i];
        notice->is_told = TRUE;
        save_notice(instance, notice, NULL);
    }
    return TRUE;
}

/* Sends each owner one mail about all their notices among UNTOLD. */
static gboolean mail_owners(const Instance *instance, const GPtrArray *untold, GError **error)
{
    for (guint i = 0; i < untold->len; i++) {
        const LostJobNotice *first = untold->pdata[i];
        if (first->is_told)
            continue;
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for (guint j = i; j < untold->len; j++) {
            LostJobNotice *notice = untold->pdata[j];
            if (g_str_equal(notice->user, first->user))
                g_ptr_array_add(own, notice);
        }
        if (!mail_owner(instance, first->user, own, error))
            return FALSE;
    }
    return TRUE;
}

static void post_lines(const Instance *instance, json_t *lines)
{
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    if (site)
        storage_notices_post(&(StorageContext){site, instance->machine, NULL}, "jobs", lines);
}

gboolean lost_jobs_update(const Instance *instance, GError **error)
{
    g_autofree char *directory = instance_path(instance, LOST_JOBS_DIR);
    files_autoclose int lock = files_lock(directory, 0, NULL);
    if (lock < 0)
        return TRUE;
    g_autoptr(GPtrArray) notices = list_notices(instance, "");
    g_autoptr(GPtrArray) untold = g_ptr_array_new();
    g_autoptr(json_t) lines = json_object();
    for (guint i = 0; i < notices->len; i++) {
        LostJobNotice *notice = notices->pdata[i];
        const char *user = notice->user;
        g_autofree char *own = job_file_path(instance, notice->job, NULL);
        gint64 age = clock_now() - notice->at;
        if (notice->is_told || !instance->machine->platform->sends_mail || !*user) {
            if (age > KEPT_SECONDS)
                files_remove_tree(own, NULL);
        } else {
            g_ptr_array_add(untold, notice);
        }
        if (*user && lost_jobs_is_open(notice))
            json_object_set_new(
                lines, user,
                json_string("Slurm forgot jobs of yours when it failed" STORAGE_NOTICES_SEE_JOBS
                            "\n"));
    }
    if (instance->machine->platform->sends_mail)
        post_lines(instance, lines);
    return mail_owners(instance, untold, error);
}
