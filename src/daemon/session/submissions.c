/* This module checks and submits the user's job scripts, both new ones and those of earlier jobs.
 */
#include "daemon/session/session_parts.h"
#include "feature/submit/failed_tasks.h"
#include "feature/submit/refusal.h"
#include "feature/submit/resubmit.h"
#include "feature/submit/submit.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/job_control.h"

#include <string.h>

/* A browser's text field may give CRLF. */
static char *script_of(const HttpCall *call, GError **error)
{
    GString *script = g_string_new(http_arg(call, "script"));
    g_string_replace(script, "\r\n", "\n", 0);
    if (!script->len)
        error_fail(error, "give the job's 'script'");
    return g_string_free(script, !script->len);
}

/* Replaces WORDS by those in the field KEY. */
static gboolean read_words(const HttpCall *call, const char *key, GPtrArray *words, GError **error)
{
    g_auto(GStrv) parsed = NULL;
    gboolean has_words = text_matches(http_arg(call, key), "\\S");
    if (has_words && !g_shell_parse_argv(http_arg(call, key), NULL, &parsed, NULL))
        return error_fail(error, "the %s have a quote that does not end", key);
    g_ptr_array_set_size(words, 0);
    words_extend(words, parsed ? (const char *const *)parsed : WORDS(NULL));
    return TRUE;
}

static json_t *check_fields(const HttpCall *call, GError **error)
{
    g_autofree char *script = script_of(call, error);
    if (!script)
        return NULL;
    g_autofree char *directory = api_paths_resolve(http_arg(call, "directory"));
    g_autofree char *options = g_strconcat("--options=", http_arg(call, "options"), NULL);
    UserCommand check = {.argv = WORDS("tarn", "check", "--json", options, "-"),
                         .directory = directory,
                         .input = script};
    return user_command_ask(session_instance(call), &check, error);
}

/* Returns SUBMITTED. If that is NULL, the check words the refusal in ERROR, where it can. */
static json_t *explain_refusal(const HttpCall *call, json_t *submitted, GError **error)
{
    if (submitted || !error_is(*error, TARN_ERROR_FAILED))
        return submitted;
    g_autoptr(json_t) findings = check_fields(call, NULL);
    refusal_explain_script(findings, error);
    return NULL;
}

/* The job gets the environment of a login. */
static json_t *submit_new(const HttpCall *call, GError **error)
{
    const Instance *instance = session_instance(call);
    g_autofree char *script = script_of(call, error);
    if (!script)
        return NULL;
    g_autoptr(GPtrArray) options = words_new();
    if (!read_words(call, "options", options, error))
        return NULL;
    g_autoptr(GPtrArray) arguments = words_new();
    if (!read_words(call, "arguments", arguments, error))
        return NULL;
    g_autofree char *directory = api_paths_resolve(http_arg(call, "directory"));
    g_autoptr(GPtrArray) argv = user_command_login_words(directory);
    words_extend(argv, WORDS("sbatch", "--parsable"));
    words_extend(argv, words_of(options));
    if (arguments->len)
        words_add(argv, "/dev/stdin");
    words_extend(argv, words_of(arguments));
    g_auto(GStrv) env = user_command_environment(instance);
    SubmitRequest request = {
        .argv = words_of(argv),
        .env = env,
        .input = script,
        .content = WORDS(script, directory, http_arg(call, "options"), http_arg(call, "arguments")),
        .key = http_arg(call, "key")};
    return explain_refusal(call, submit_once(instance, &request, error), error);
}

static Resubmission *load_job(const HttpCall *call, const char *key, GError **error)
{
    if (!jobs_is_id(http_arg(call, key))) {
        error_of_kind(error, TARN_ERROR_MISSING, "you have no job with that number");
        return NULL;
    }
    return resubmit_load(session_instance(call), http_arg(call, key), NULL, error);
}

/* Returns the fields of POST /jobs that would repeat RESUBMISSION. */
static json_t *fields_of(const Resubmission *resubmission)
{
    g_autofree char *options = words_quote(words_of(resubmission->options));
    g_autofree char *arguments = words_quote(words_of(resubmission->arguments));
    return json_pack("{so so so so}", "script", object_from_bytes(resubmission->script),
                     "directory", object_from_bytes(resubmission->record->directory), "options",
                     object_from_bytes(options), "arguments", object_from_bytes(arguments));
}

/* A browser's field of one line drops line ends, and one of several lines turns each into LF. So a
 * field that differs only in that way was not touched. */
static gboolean is_edited(const HttpCall *call, const json_t *fields, const char *key)
{
    const char *line_end = g_str_equal(key, "script") ? "\n" : "";
    g_autoptr(GString) shown = g_string_new(object_text(fields, key));
    g_string_replace(shown, "\r\n", "\n", 0);
    g_string_replace(shown, "\r", "\n", 0);
    g_string_replace(shown, "\n", line_end, 0);
    return !g_str_equal(http_arg(call, key), object_text(fields, key)) &&
           !g_str_equal(http_arg(call, key), shown->str);
}

static void set_directory(SubmitRecord *record, const char *directory)
{
    g_free(record->directory);
    record->directory = api_paths_resolve(directory);
    g_auto(GStrv) env = g_environ_setenv(g_strdupv((char **)words_of(record->environment)), "PWD",
                                         record->directory, TRUE);
    g_ptr_array_set_size(record->environment, 0);
    words_extend(record->environment, (const char *const *)env);
}

/* What was not edited keeps its recorded bytes, which JSON and a form may be unable to carry. */
static gboolean apply_edits(const HttpCall *call, const json_t *fields, Resubmission *resubmission,
                            GError **error)
{
    if (is_edited(call, fields, "options") &&
        !read_words(call, "options", resubmission->options, error))
        return FALSE;
    if (is_edited(call, fields, "arguments") &&
        !read_words(call, "arguments", resubmission->arguments, error))
        return FALSE;
    if (is_edited(call, fields, "directory"))
        set_directory(resubmission->record, http_arg(call, "directory"));
    /* --wrap can express neither another script nor arguments. A script called "wrap" can. */
    if (resubmission->wrap && (is_edited(call, fields, "script") || resubmission->arguments->len)) {
        g_clear_pointer(&resubmission->wrap, g_free);
        resubmission->script_name = g_strdup("wrap");
    }
    if (!is_edited(call, fields, "script"))
        return TRUE;
    g_free(resubmission->script);
    resubmission->script = script_of(call, error);
    return resubmission->script != NULL;
}

/* Without a record, the user has to type what sbatch was given besides the script. */
static json_t *submit_unrecorded(const HttpCall *call, const json_t *fields,
                                 const Resubmission *resubmission, GError **error)
{
    gboolean had_only_script =
        text_matches(resubmission->command, "^\\S+( --parsable)?( [^\\s-]\\S*)?\\z");
    if (had_only_script || is_edited(call, fields, "options") ||
        is_edited(call, fields, "arguments"))
        return submit_new(call, error);
    return http_fail(error, TARN_ERROR_FAILED,
                     "the options and arguments of job %s are not on record, and without them this "
                     "would be another job; fill them in",
                     resubmission->job);
}

json_t *submissions_submit(HttpCall *call, GError **error)
{
    if (!*http_arg(call, "from"))
        return submit_new(call, error);
    g_autoptr(Resubmission) resubmission = load_job(call, "from", error);
    if (!resubmission)
        return NULL;
    g_autoptr(json_t) fields = fields_of(resubmission);
    if (!resubmission->is_recorded)
        return submit_unrecorded(call, fields, resubmission, error);
    if (!apply_edits(call, fields, resubmission, error))
        return NULL;
    json_t *submitted =
        resubmit_submit(session_instance(call), resubmission, http_arg(call, "key"), error);
    return explain_refusal(call, submitted, error);
}

json_t *submissions_show(HttpCall *call, GError **error)
{
    g_autoptr(Resubmission) resubmission = load_job(call, "id", error);
    if (!resubmission)
        return NULL;
    if (json_object_get(call->args, "failed") &&
        !failed_tasks_choose(session_instance(call), resubmission, error))
        return NULL;
    json_t *warnings = json_array();
    for (const char *const *warning = words_of(resubmission->warnings); *warning; warning++)
        json_array_append_new(warnings, object_from_bytes(*warning));
    json_t *fields = fields_of(resubmission);
    json_object_update_new(fields, json_pack("{ss so so}", "from", resubmission->job, "command",
                                             object_from_bytes(resubmission->command), "warnings",
                                             warnings));
    return fields;
}

json_t *submissions_check(HttpCall *call, GError **error)
{
    json_t *findings = check_fields(call, error);
    if (!findings)
        return NULL;
    return json_pack("{so}", "findings", findings);
}
