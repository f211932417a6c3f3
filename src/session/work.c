/* The user's jobs. */
#include "apps/offers.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/words.h"
#include "check/options.h"
#include "cluster/gatecall.h"
#include "cluster/scenery.h"
#include "session/parts.h"
#include "slurm/history.h"
#include "slurm/jobs.h"
#include "slurm/queue.h"
#include "slurm/survey.h"
#include "why/why.h"

#include <string.h>

#define HISTORY_DAYS 30
#define HISTORY_DAYS_MAX 366
#define PAGE_USUAL 50
#define PAGE_MAX 1000

/* The last attempt of the call's job, or the controller's row for one that the accounting lacks so
 * far. */
static json_t *find_own(const Call *call, GError **error)
{
    const char *id = http_arg(call, "id");
    g_auto(GStrv) env = instance_plain_environment(session_instance(call));
    g_autoptr(json_t) rows = jobs_is_id(id) ? history_read(env, id, NULL) : json_array();
    if (!json_array_size(rows) && jobs_is_id(id)) {
        json_decref(rows);
        rows = queue_list(env, id, NULL);
    }
    json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    return g_str_equal(object_text(last, "user"), g_get_user_name())
               ? json_incref(last)
               : http_fail(error, TARN_ERROR_MISSING, "you have no job with that number");
}

/* A browser's text field may give CRLF. */
static char *script_of(const Call *call, GError **error)
{
    GString *script = g_string_new(http_arg(call, "script"));
    g_string_replace(script, "\r\n", "\n", 0);
    if (!script->len)
        error_fail(error, "give the job's 'script'");
    return g_string_free(script, !script->len);
}

static gboolean add_words(GPtrArray *argv, const Call *call, const char *key, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (text_matches(http_arg(call, key), "\\S") &&
        !g_shell_parse_argv(http_arg(call, key), NULL, &words, NULL))
        return error_fail(error, "the %s have a quote that does not end", key);
    words_extend(argv, words ? (const char *const *)words : WORDS(NULL));
    return TRUE;
}

json_t *work_submit(Call *call, GError **error)
{
    g_autofree char *script = script_of(call, error);
    g_autofree char *directory = paths_resolve(http_arg(call, "directory"));
    g_autoptr(GPtrArray) argv = words_split("sbatch --parsable", " ");
    if (!script || !add_words(argv, call, "options", error))
        return NULL;
    if (*http_arg(call, "arguments"))
        words_add(argv, "/dev/stdin");
    g_autofree char *printed = NULL;
    g_autofree char *said = NULL;
    if (!add_words(argv, call, "arguments", error) ||
        !errand_run(session_instance(call),
                    &(Errand){words_of(argv), directory, script, 0, &printed, &said}, error))
        return NULL;
    gsize digits = strspn(printed, "0123456789");
    return digits
               ? json_pack("{ss# so}", "id", printed, (int)digits, "notes", object_from_bytes(said))
               : http_fail(error, TARN_ERROR_FAILED, "no job was submitted. %s", said);
}

json_t *work_check(Call *call, GError **error)
{
    g_autofree char *script = script_of(call, error);
    g_autofree char *directory = paths_resolve(http_arg(call, "directory"));
    json_t *findings = script ? errand_ask(session_instance(call),
                                           &(Errand){.argv = WORDS("tarn", "check", "--json", "-"),
                                                     .directory = directory,
                                                     .input = script},
                                           error)
                              : NULL;
    return findings ? json_pack("{so}", "findings", findings) : NULL;
}

json_t *work_describe(Call *call, GError **error)
{
    g_autoptr(json_t) job = find_own(call, error);
    return job ? errand_ask(session_instance(call),
                            &(Errand){.argv = WORDS("tarn", "why", "--json", http_arg(call, "id"))},
                            error)
               : NULL;
}

json_t *work_cancel(Call *call, GError **error)
{
    g_autoptr(json_t) job = find_own(call, error);
    return job && errand_run(session_instance(call),
                             &(Errand){.argv = WORDS("scancel", "--quiet", http_arg(call, "id"))},
                             error)
               ? json_object()
               : NULL;
}

json_t *work_log(Call *call, GError **error)
{
    g_autoptr(json_t) job = find_own(call, error);
    g_autofree char *path =
        job ? why_output_path(job,
                              g_str_equal(http_arg(call, "stream"), "error") ? "error" : "output")
            : NULL;
    if (job && !path)
        return http_fail(error, TARN_ERROR_MISSING,
                         "it has no output file: it has not started, or is no batch job");
    return path ? paths_tail(call, path, error) : NULL;
}

/* Slurm keeps the command without its quotes, so a word with a blank comes back as two. */
static void split_command(const Instance *instance, const Site *site, json_t *submission)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    g_auto(Scene) scene = scenery_of(instance, site);
    g_autoptr(GPtrArray) words = words_split(object_text(submission, "command"), " ");
    g_autoptr(GPtrArray) options = words_new();
    g_autoptr(GPtrArray) arguments = words_new();
    OptionReader reader = {&scene, OPTIONS_SBATCH, words_of(words) + (words->len > 0), .next = 0};
    OptionRead read = READ_END;
    while ((read = options_read(&reader)) == READ_OPTION &&
           !g_str_equal(reader.option->name, "wrap"))
        if (!g_strv_contains(WORDS("parsable", "wait", "quiet", "hold", "dependency", "begin"),
                             reader.option->name))
            words_add(options, "--%s%s%s", reader.option->name, reader.value ? "=" : "",
                      reader.value ? reader.value : "");
    if (read == READ_OTHER)
        words_extend(arguments, reader.words + reader.at + 1);
    g_autofree char *before = words_join(options, " ");
    g_autofree char *after = words_join(arguments, " ");
    json_object_update_new(submission, json_pack("{ss ss}", "options", before, "arguments", after));
}

json_t *work_script(Call *call, GError **error)
{
    const Instance *instance = session_instance(call);
    g_autoptr(json_t) job = find_own(call, error);
    g_autoptr(Site) site = job ? instance_load_site(instance, error) : NULL;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) submission = site ? survey_submission(env, http_arg(call, "id")) : NULL;
    if (!submission || !*object_text(submission, "script"))
        return *error ? NULL
                      : http_fail(error, TARN_ERROR_MISSING, "Slurm has no script of that job");
    /* Without its options it would be another job. */
    if (!*object_text(submission, "command"))
        return http_fail(error, TARN_ERROR_MISSING,
                         "the accounting has not yet recorded that job; try again in a moment");
    split_command(instance, site, submission);
    json_object_set_new(submission, "directory", object_from_bytes(object_text(job, "directory")));
    return g_steal_pointer(&submission);
}

json_t *work_use(Call *call, GError **error)
{
    g_autoptr(json_t) job = find_own(call, error);
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, object_number(job, "number"));
    return job ? gatecall(session_instance(call), "use", json_pack("{ss}", "id", number), error)
               : NULL;
}

json_t *work_history(Call *call, GError **error)
{
    gint64 days = http_number(call, "days", HISTORY_DAYS, HISTORY_DAYS_MAX, error);
    gint64 offset = http_number(call, "offset", 0, G_MAXINT, error);
    gint64 limit = http_number(call, "limit", PAGE_USUAL, PAGE_MAX, error);
    g_auto(GStrv) env = instance_plain_environment(session_instance(call));
    g_autoptr(json_t) jobs = *error ? NULL : survey_history(env, g_get_user_name(), days, error);
    if (!jobs)
        return NULL;
    json_t *page = json_array();
    for (size_t i = offset; i < MIN(json_array_size(jobs), (size_t)(offset + limit)); i++)
        json_array_append(page, json_array_get(jobs, i));
    return json_pack("{sI sI so}", "at", (json_int_t)clock_now(), "total",
                     (json_int_t)json_array_size(jobs), "jobs", page);
}

json_t *work_offers(Call *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    return site ? offers_find(session_instance(call), site, error) : NULL;
}
