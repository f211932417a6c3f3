#include "feature/submit/resubmit.h"

#include "feature/check/sbatch_options.h"
#include "feature/recovery/lost_jobs.h"
#include "feature/submit/submit.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_lookup.h"
#include "lib/slurm/live_limits.h"
#include "lib/slurm/state_files.h"

#include <string.h>
#include <unistd.h>

/* A record that is older than its job by more than this is of an earlier job with that number. */
#define CLOCK_SLACK 3600
#define COMMAND_SHOWN 1000
#define JOB_IN_DEPENDENCY "(?<=^|[:,?])\\d+"

void resubmit_free(Resubmission *resubmission)
{
    g_free(resubmission->job);
    g_clear_pointer(&resubmission->record, submit_record_free);
    g_free(resubmission->command);
    g_ptr_array_unref(resubmission->options);
    g_ptr_array_unref(resubmission->arguments);
    g_free(resubmission->script);
    g_free(resubmission->script_name);
    g_free(resubmission->wrap);
    g_ptr_array_unref(resubmission->warnings);
    g_free(resubmission);
}

static SubmitRecord *load_record(const Instance *instance, const char *job, gint64 not_before)
{
    g_autofree char *number = g_strndup(job, strcspn(job, "_+"));
    g_autoptr(SubmitRecord) record = submit_record_load(instance, number);
    if (!record || record->at < not_before)
        return NULL;
    return g_steal_pointer(&record);
}

/* The environment that the controller had of a lost job holds sbatch's arguments too. With
 * --export it has little else of sbatch's, so the caller's own fills the gaps. */
static SubmitRecord *recover_record(const Instance *instance, const LostJobNotice *notice)
{
    gsize length = 0;
    g_autofree guchar *bytes =
        g_base64_decode(notice->environment ? notice->environment : "", &length);
    g_autoptr(GPtrArray) kept = state_files_read_environment(bytes, length);
    g_autoptr(GPtrArray) words = lost_jobs_read_submission(kept);
    g_auto(GStrv) env = g_strdupv((char **)words_of(kept));
    if (words->len < 2 || !g_environ_getenv(env, "SLURM_SUBMIT_DIR"))
        return NULL;
    g_auto(GStrv) own = instance_user_environment(instance);
    for (const char *const *name = WORDS("PATH", "HOME", "SLURM_CONF"); *name; name++)
        if (g_environ_getenv(own, *name))
            env = g_environ_setenv(env, *name, g_environ_getenv(own, *name),
                                   g_str_equal(*name, "SLURM_CONF"));
    SubmitRecord *record = submit_record_new();
    words_extend(record->arguments, words_of(words) + 2);
    words_extend(record->environment, (const char *const *)env);
    record->directory = g_strdup(g_environ_getenv(env, "SLURM_SUBMIT_DIR"));
    const char *mask = g_environ_getenv(env, "SLURM_UMASK");
    record->umask = mask ? (int)g_ascii_strtoull(mask, NULL, 8) : -1;
    return record;
}

static gboolean load_lost(const Instance *instance, const LostJobNotice *notice,
                          Resubmission *resubmission, GError **error)
{
    if (!notice->has_script)
        return error_of_kind(error, TARN_ERROR_MISSING,
                             "Slurm lost it, and no script of it is kept");
    if (notice->uid != geteuid())
        return error_of_kind(error, TARN_ERROR_MISSING, "it is %s's", notice->user);
    if (!notice->script || !*notice->script)
        return error_fail(error, "name its array, %s", notice->job);
    gsize length = 0;
    g_autofree guchar *script = g_base64_decode(notice->script, &length);
    resubmission->is_lost = TRUE;
    resubmission->script = g_strndup((const char *)script, length);
    resubmission->record = load_record(instance, resubmission->job, notice->at - CLOCK_SLACK);
    if (!resubmission->record)
        resubmission->record = recover_record(instance, notice);
    return TRUE;
}

/* Fills RESUBMISSION from a job that Slurm still knows, and returns that job from lookup_job(). */
static json_t *load_known(const Instance *instance, Resubmission *resubmission, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) job = lookup_job(env, resubmission->job, error);
    if (!job)
        return NULL;
    if (object_number(job, "uid") != geteuid()) {
        error_of_kind(error, TARN_ERROR_MISSING, "you have no job %s", resubmission->job);
        return NULL;
    }
    /* A task also has a number of its own, under which nothing is kept. */
    const char *id = object_text(job, "id");
    if (text_number(id) != text_number(resubmission->job)) {
        g_free(resubmission->job);
        resubmission->job = g_strdup(id);
    }
    resubmission->script = lookup_script(env, resubmission->job, error);
    if (!resubmission->script)
        return NULL;
    resubmission->record =
        load_record(instance, resubmission->job, object_number(job, "first_submit") - CLOCK_SLACK);
    if (!resubmission->record)
        resubmission->command = lookup_submit_line(env, resubmission->job);
    return g_steal_pointer(&job);
}

static gboolean rename_job(const GMatchInfo *match, GString *result, gpointer renamed)
{
    g_autofree char *old = g_match_info_fetch(match, 0);
    g_string_append(result, *object_text(renamed, old) ? object_text(renamed, old) : old);
    return FALSE;
}

/* Slurm refuses a dependency on a job that it has forgotten, so one that was met is left out. */
static void add_dependency(Resubmission *resubmission, const char *value, const json_t *renamed,
                           gboolean was_met)
{
    g_autoptr(GRegex) id = g_regex_new(JOB_IN_DEPENDENCY, G_REGEX_RAW, 0, NULL);
    g_autofree char *followed =
        g_regex_replace_eval(id, value, -1, 0, 0, rename_job, (gpointer)renamed, NULL);
    if (!was_met || !g_str_equal(followed, value) || !g_regex_match(id, value, 0, NULL)) {
        words_add(resubmission->options, "--dependency=%s", followed);
        return;
    }
    if (strstr(value, "singleton"))
        words_add(resubmission->options, "--dependency=singleton");
    words_add(resubmission->warnings,
              "It does not wait for %s again, which was met the first time.", value);
}

static void add_option(Resubmission *resubmission, const char *name, const char *value)
{
    /* The first three only change what sbatch itself prints, or when it returns. */
    if (g_strv_contains(WORDS("parsable", "quiet", "wait"), name) ||
        (g_str_equal(name, "array") && strchr(resubmission->job, '_')))
        return;
    if (g_str_equal(name, "wrap")) {
        g_free(resubmission->wrap);
        resubmission->wrap = g_strdup(value);
        return;
    }
    if (g_strv_contains(WORDS("export-file", "nodefile", "bbf"), name))
        words_add(resubmission->warnings,
                  READER_TEXT("The file of --%s is read as it is now.",
                              "The file that the option %s names is read as it is now."),
                  name);
    words_add(resubmission->options, "--%s%s%s", name, value ? "=" : "", value ? value : "");
}

/* Sorts the record's words into options, the script's name and the script's arguments. */
static gboolean read_arguments(Resubmission *resubmission, const json_t *renamed,
                               gboolean has_started, GError **error)
{
    /* The table of options is filled at its first use, and the portal has threads. */
    static GMutex lock;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    const char *const *words = words_of(resubmission->record->arguments);
    OptionReader reader = {OPTIONS_SBATCH, words, .next = 0};
    for (OptionRead read; (read = options_read(&reader)) != READ_END;) {
        const char *word = words[reader.at];
        if (read == READ_OPTION && g_str_equal(reader.option->name, "dependency")) {
            add_dependency(resubmission, reader.value, renamed, has_started);
        } else if (read == READ_OPTION && g_str_equal(reader.option->name, "hold") && has_started) {
            words_add(resubmission->warnings,
                      "It is not held again, since it was released the first time.");
        } else if (read == READ_OPTION) {
            add_option(resubmission, reader.option->name, reader.value);
        } else if (g_str_equal(word, ":") ||
                   (read == READ_UNKNOWN && text_matches(word, "^--[\\w-]+="))) {
            words_add(resubmission->options, "%s", word);
        } else if (read == READ_OTHER) {
            resubmission->script_name = g_strdup(word);
            words_extend(resubmission->arguments, words + reader.at + 1);
            break;
        } else {
            return error_fail(error,
                              READER_ENDING("it cannot be repeated, since tarn does not know "
                                            "whether the option %s takes a value; ",
                                            "submit it with sbatch", "write it as a new job"),
                              text_quotable(word, COMMAND_SHOWN));
        }
    }
    return TRUE;
}

char *resubmit_current_project(const Instance *instance, const char *name)
{
    g_autoptr(json_t) projects = rpc_accountd(instance, "project list", NULL, NULL);
    for (size_t i = 0; i < json_array_size(projects); i++)
        if (object_lists(json_array_get(projects, i), "former_names", name))
            return g_strdup(object_text(json_array_get(projects, i), "name"));
    return g_strdup(name);
}

/* The job runs in the project that it had, though that may have been renamed, or may no longer be
 * its owner's default. */
static void keep_project(const Instance *instance, Resubmission *resubmission, const char *first)
{
    const char *option = "--account=";
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) rights = live_limits_rights(env, g_get_user_name());
    const json_t *accounts = json_object_get(rights, "accounts");
    g_autofree char *project = json_object_get(accounts, first)
                                   ? g_strdup(first)
                                   : resubmit_current_project(instance, first);
    gboolean is_renamed = !g_str_equal(project, first);
    if (is_renamed)
        words_add(resubmission->warnings, "Its project %s is now called %s.", first, project);
    if (rights && !json_object_get(accounts, project))
        words_add(resubmission->warnings,
                  READER_ENDING("It ran in the project %s, in which you can no longer submit. To "
                                "run it in another, ",
                                "give sbatch that --account.", "name that one in the options."),
                  project);
    gboolean is_named = FALSE;
    for (guint i = 0; i < resubmission->options->len; i++) {
        char **word = (char **)&resubmission->options->pdata[i];
        if (!g_str_has_prefix(*word, option))
            continue;
        is_named = TRUE;
        if (json_object_get(accounts, *word + strlen(option)))
            continue;
        g_autofree char *name = resubmit_current_project(instance, *word + strlen(option));
        g_free(*word);
        *word = g_strconcat(option, name, NULL);
    }
    if (!is_named && (is_renamed || !g_str_equal(project, object_text(rights, "default"))))
        g_ptr_array_insert(resubmission->options, 0, g_strconcat(option, project, NULL));
}

static gboolean is_standard_input(const char *name)
{
    return !name || g_str_equal(name, "/dev/stdin");
}

/* Returns the text that the script's file has now, or NULL if there is no such file. */
static char *read_script_file(const Resubmission *resubmission)
{
    if (is_standard_input(resubmission->script_name) ||
        text_matches(resubmission->script_name, "^/(dev/fd|proc)/"))
        return NULL;
    g_autofree char *path =
        g_path_is_absolute(resubmission->script_name)
            ? g_strdup(resubmission->script_name)
            : g_build_filename(resubmission->record->directory, resubmission->script_name, NULL);
    char *text = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static void add_warnings(Resubmission *resubmission)
{
    g_autofree char *present = read_script_file(resubmission);
    if (present && !g_str_equal(present, resubmission->script))
        words_add(resubmission->warnings,
                  "%s has changed since. The job gets the script as it was then.",
                  resubmission->script_name);
    if (strchr(resubmission->job, '_'))
        words_add(resubmission->warnings,
                  "The task runs as an array of one, so $SLURM_ARRAY_TASK_COUNT, "
                  "_MIN and _MAX differ from the first time.");
    if (strchr(resubmission->job, '+'))
        words_add(resubmission->warnings, "All parts of the heterogeneous job are submitted.");
    if (resubmission->record->group >= 0 && resubmission->record->group != getgid())
        words_add(resubmission->warnings,
                  "It was submitted under the group %" G_GINT64_FORMAT ", and now gets %u.",
                  resubmission->record->group, getgid());
}

static void describe_unrecorded(Resubmission *resubmission, const json_t *job)
{
    resubmission->record = submit_record_new();
    resubmission->record->directory =
        g_strdup(job ? object_text(job, "directory") : g_get_home_dir());
    if (!resubmission->command)
        resubmission->command = g_strdup("");
    g_autofree char *shown = text_excerpt(resubmission->command, COMMAND_SHOWN);
    words_add(
        resubmission->warnings,
        "Its options, arguments and environment are not on record, and cannot be repeated.%s%s",
        *shown ? " Without any quotes that it had, its command was: " : "", shown);
}

Resubmission *resubmit_load(const Instance *instance, const char *job, const json_t *renamed,
                            GError **error)
{
    g_autoptr(Resubmission) resubmission = g_new(Resubmission, 1);
    *resubmission = (Resubmission){.job = g_strdup(job),
                                   .options = words_new(),
                                   .arguments = words_new(),
                                   .warnings = words_new()};
    g_autoptr(GPtrArray) notices =
        lost_jobs_await(instance, &(LostJobsQuery){.job = job, .whole = TRUE}, error);
    if (!notices)
        return NULL;
    const LostJobNotice *notice = lost_job_notice_list_first(notices);
    g_autoptr(json_t) known = NULL;
    if (lost_jobs_is_lost(notice)) {
        if (!load_lost(instance, notice, resubmission, error))
            return NULL;
    } else {
        known = load_known(instance, resubmission, error);
        if (!known)
            return NULL;
    }
    /* feature/apps/launch.c writes this line. Such a job is of no use without the app's own record.
     */
    if (strstr(resubmission->script, "\nexec tarn app serve ")) {
        error_fail(error, READER_ENDING("that job ran an app; start another from Apps",
                                        ", or with 'tarn app start'", ""));
        return NULL;
    }
    resubmission->is_recorded = resubmission->record != NULL;
    if (!resubmission->is_recorded)
        describe_unrecorded(resubmission, known);
    if (!read_arguments(resubmission, renamed, object_flag(known, "has_started"), error))
        return NULL;
    if (instance->machine->platform->has_other_users && *object_text(known, "account"))
        keep_project(instance, resubmission, object_text(known, "account"));
    if (strchr(resubmission->job, '_'))
        words_add(resubmission->options, "--array=%s", strchr(resubmission->job, '_') + 1);
    if (resubmission->is_recorded) {
        g_autofree char *words = words_quote(words_of(resubmission->record->arguments));
        resubmission->command = g_strconcat("sbatch ", words, NULL);
    }
    add_warnings(resubmission);
    return g_steal_pointer(&resubmission);
}

gboolean resubmit_check(const Resubmission *resubmission, GError **error)
{
    if (strstr(resubmission->script, "\n" RESUBMIT_ENDPOINT_LINE))
        return error_fail(
            error, READER_ENDING("it is a job of an endpoint, which gets its next job by itself; ",
                                 "'tarn serve start NAME' starts one that has stopped",
                                 "one that has stopped is started on the page Endpoints"));
    if (!resubmission->is_recorded)
        return error_fail(
            error,
            READER_ENDING("%s", "\n'tarn resubmit --script %s' prints its script, for sbatch", ""),
            words_of(resubmission->warnings)[0], resubmission->job);
    g_autofree char *shown = text_show(resubmission->record->directory);
    g_autofree char *inside = g_build_filename(resubmission->record->directory, ".", NULL);
    if (access(inside, X_OK) < 0)
        return error_errno(error, "cannot enter %s, from where it is submitted", shown);
    return TRUE;
}

/* The script goes by its own path if that still holds it. Otherwise a copy in TEMP_DIR takes its
 * name, since a job is called after its script. */
static gboolean add_script(const Resubmission *resubmission, const char *temp_dir, GPtrArray *argv,
                           GError **error)
{
    g_autofree char *present = read_script_file(resubmission);
    if (is_standard_input(resubmission->script_name)) {
        if (resubmission->script_name || resubmission->arguments->len)
            words_add(argv, "/dev/stdin");
    } else if (g_strcmp0(present, resubmission->script) == 0) {
        words_add(argv, "%s%s", *resubmission->script_name == '-' ? "./" : "",
                  resubmission->script_name);
    } else {
        g_autofree char *base = g_path_get_basename(resubmission->script_name);
        g_autofree char *path = g_build_filename(temp_dir, base, NULL);
        if (!files_write(path, resubmission->script, 0600, error))
            return FALSE;
        words_add(argv, "%s", path);
    }
    words_extend(argv, words_of(resubmission->arguments));
    return TRUE;
}

static json_t *submit_from(const Instance *instance, const Resubmission *resubmission,
                           const char *key, const char *temp_dir, GError **error)
{
    /* The recorded $PATH need not lead to sbatch. */
    g_autofree char *sbatch = machine_path(instance->machine, STATE_RUNTIME "/bin/sbatch");
    g_autoptr(GPtrArray) argv = words_new();
    words_extend(argv, WORDS(sbatch, "--parsable"));
    words_extend(argv, words_of(resubmission->options));
    g_autoptr(GPtrArray) content = words_new();
    words_extend(content,
                 WORDS(resubmission->job, resubmission->script, resubmission->record->directory));
    words_extend(content, words_of(resubmission->options));
    words_extend(content, words_of(resubmission->arguments));
    if (resubmission->wrap)
        words_add(argv, "--wrap=%s", resubmission->wrap);
    else if (!add_script(resubmission, temp_dir, argv, error))
        return NULL;
    SubmitRequest request = {.argv = words_of(argv),
                             .env = (char **)words_of(resubmission->record->environment),
                             .input = resubmission->script,
                             .like = resubmission->record,
                             .content = words_of(content),
                             .key = key};
    return submit_once(instance, &request, error);
}

json_t *resubmit_submit(const Instance *instance, const Resubmission *resubmission, const char *key,
                        GError **error)
{
    if (!resubmit_check(resubmission, error))
        return NULL;
    g_autofree char *temp_dir = g_dir_make_tmp("tarn-XXXXXX", error);
    if (!temp_dir)
        return NULL;
    json_t *submitted = submit_from(instance, resubmission, key, temp_dir, error);
    files_remove_tree(temp_dir, NULL);
    /* The job is in the queue, whether or not the record of the lost job can be updated. */
    if (submitted && resubmission->is_lost) {
        LostJobsQuery query = {.job = resubmission->job, .again = object_text(submitted, "id")};
        GPtrArray *notices = lost_jobs_ask(instance, &query, NULL);
        if (notices)
            g_ptr_array_unref(notices);
    }
    return submitted;
}
