#include "feature/endpoints/endpoint_job.h"

#include "feature/apps/launch_file.h"
#include "feature/containers/wrapping_script.h"
#include "feature/endpoints/endpoint_names.h"
#include "feature/endpoints/endpoint_presets.h"
#include "feature/submit/refusal.h"
#include "feature/submit/resubmit.h"
#include "feature/submit/submit.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/job_lookup.h"
#include "lib/state/ports.h"

#include <string.h>
#include <unistd.h>

#define KEPT_JOBS 10
#define ACCOUNT_OPTION "--account="

char *endpoint_job_name(const char *name, const EndpointDefinition *definition)
{
    const char *given = endpoint_definition_option(definition, "job-name");
    return given ? g_strdup(given) : g_strconcat("serve-", name, NULL);
}

/* Returns WORD with the port's number in place of $PORT, for a command that no shell reads. */
static char *expand_port(const char *word)
{
    g_autoptr(GRegex) port = g_regex_new("\\$(PORT\\b|\\{PORT\\})", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(port, word, -1, 0, G_STRINGIFY(PORT_ENDPOINT), 0, NULL);
}

static gboolean add_server(GPtrArray *argv, const EndpointPlace *place,
                           const EndpointDefinition *definition, GError **error)
{
    const GPtrArray *command = definition->command;
    if (*definition->preset) {
        const EndpointPreset *preset = endpoint_preset_find(definition->preset, error);
        if (!preset)
            return FALSE;
        words_add(argv, "env");
        words_add(argv, "NAME=%s", place->name);
        words_add(argv, "MODEL=%s", definition->model);
        words_extend(argv, WORDS("bash", "-ec"));
        g_ptr_array_add(argv, endpoint_preset_script(preset));
        words_add(argv, "%s", preset->name);
    } else if (command->len > 1 && text_matches(command->pdata[0], "^\\w+=")) {
        words_add(argv, "env");
    } else if (command->len == 1) {
        /* One word is a program's path or, as for ssh, a line for a shell. */
        g_autofree char *path =
            g_canonicalize_filename(command->pdata[0], definition->sbatch->directory);
        if (text_matches(command->pdata[0], "\\s") && !g_file_test(path, G_FILE_TEST_EXISTS))
            words_extend(argv, WORDS("bash", "-c"));
    }
    for (const char *const *word = words_of(command); *word; word++)
        g_ptr_array_add(argv, expand_port(*word));
    return TRUE;
}

static char *write_script(const EndpointPlace *place, const EndpointDefinition *definition,
                          GError **error)
{
    const Machine *machine = place->instance->machine;
    g_autoptr(GPtrArray) argv = words_new();
    g_ptr_array_add(argv, machine_path(machine, STATE_BIN "/tarn"));
    words_extend(
        argv, WORDS("serve", "run", place->directory, machine->loopback_only ? "loopback" : "any"));
    g_autoptr(GPtrArray) server = words_new();
    if (!add_server(server, place, definition, error))
        return NULL;
    g_autofree char *runner = words_quote(words_of(argv));
    g_autofree char *command = words_quote(words_of(server));
    /* With the container flags, only the server is in the container, and the runner is around it.
     */
    return g_strconcat(CONTAINER_WRAPPING_SCRIPT RESUBMIT_ENDPOINT_LINE "exec ", runner, " \"$@\" ",
                       command, "\n", NULL);
}

/* These options say when the first job starts, and would keep a later one from starting. */
static gboolean is_for_first_job(const char *option)
{
    return text_matches(option, "^--(begin|dependency|hold)(=|\\z)");
}

static GPtrArray *list_arguments(const EndpointPlace *place, const EndpointDefinition *definition,
                                 gboolean is_first)
{
    /* What tarn would requeue, such as a job on a failed GPU, it cancels if that is not allowed. */
    GPtrArray *argv = words_split("sbatch --parsable --nodes=1 --requeue", " ");
    g_autoptr(GString) directory = g_string_new(place->directory);
    g_string_replace(directory, "%", "%%", 0);
    words_add(argv, "--job-name=%s", place->job_name);
    words_add(argv, "--output=%s/%%j.log", directory->str);
    for (const char *const *word = words_of(definition->sbatch->arguments); *word; word++) {
        g_autofree char *project = NULL;
        if (!is_first && g_str_has_prefix(*word, ACCOUNT_OPTION))
            project = resubmit_current_project(place->instance, *word + strlen(ACCOUNT_OPTION));
        if (project)
            words_add(argv, ACCOUNT_OPTION "%s", project);
        else if (is_first || !is_for_first_job(*word))
            words_add(argv, "%s", *word);
    }
    return argv;
}

static int compare_jobs(gconstpointer first, gconstpointer second)
{
    return strverscmp(*(const char *const *)second, *(const char *const *)first);
}

static void remove_old_files(const char *directory)
{
    g_autoptr(GPtrArray) names = files_list(directory);
    g_ptr_array_sort(names, compare_jobs);
    guint count = 0;
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        if (text_matches(*name, "^\\d+\\.(log|state)\\z") && ++count > 2 * KEPT_JOBS)
            unlink(path);
    }
}

/* sbatch's check names the lines of the script, which the user has never seen. */
static void drop_script_lines(char **message)
{
    g_autoptr(GRegex) place = g_regex_new("(?<=^|\\s)-:\\d+: ", 0, 0, NULL);
    g_autofree char *whole = *message;
    *message = g_regex_replace_literal(place, whole, -1, 0, "", 0, NULL);
}

json_t *endpoint_job_submit(const EndpointPlace *place, const EndpointDefinition *definition,
                            gint64 previous, GError **error)
{
    const SubmitRecord *sbatch = definition->sbatch;
    if (access(sbatch->directory, X_OK) < 0) {
        g_autofree char *shown = text_show(sbatch->directory);
        error_set_errno(error, "cannot enter %s, where the endpoint was started", shown);
        return NULL;
    }
    g_autofree char *script = write_script(place, definition, error);
    if (!script)
        return NULL;
    remove_old_files(place->directory);
    g_autoptr(GPtrArray) argv = list_arguments(place, definition, !previous);
    g_auto(GStrv) env = g_strdupv((char **)words_of(sbatch->environment));
    if (previous)
        env = g_environ_setenv(env, "TARN_NO_CHECK", "1", TRUE);
    g_autofree char *key = g_strdup_printf("after %" G_GINT64_FORMAT, previous);
    SubmitRequest request = {.argv = words_of(argv),
                             .env = env,
                             .input = script,
                             .like = sbatch,
                             .content = WORDS(definition->id),
                             .key = key};
    json_t *submitted = submit_once(place->instance, &request, error);
    if (submitted)
        return submitted;
    refusal_explain_form(place->instance, &request, error);
    drop_script_lines(&(*error)->message);
    return NULL;
}

gboolean endpoint_job_cancel(const EndpointPlace *place, gint64 job, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(place->instance);
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, job);
    /* After the accounting database has been replaced, the number may be another job's. */
    g_autofree char *name = g_strconcat("--name=", place->job_name, NULL);
    Run cancel = {.argv = WORDS("scancel", "--quiet", "--me", name, id), .env = env};
    if (run_to_end(&cancel, NULL, NULL))
        return TRUE;
    g_autoptr(json_t) found = endpoint_job_find(place, job, FALSE);
    if (object_flag(found, "is_over"))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_UNREACHABLE,
                         "Slurm does not answer, so job %s is not cancelled yet", id);
}

json_t *endpoint_job_load_state(const char *directory, gint64 job)
{
    g_autofree char *path = endpoint_job_file(directory, job, "state");
    return files_load_json(path, LAUNCH_FORMAT, NULL);
}

static gboolean is_active(const json_t *job)
{
    return text_matches(object_text(job, "state"),
                        "^(PENDING|RUNNING|CONFIGURING|SUSPENDED|COMPLETING|REQUEUE_HOLD)");
}

/* Returns the last of ROWS that is the endpoint's job and, if ONLY_ENDED, that has ended. */
static json_t *find_own(const EndpointPlace *place, const json_t *rows, gboolean only_ended)
{
    for (size_t i = json_array_size(rows); i-- > 0;) {
        json_t *row = json_array_get(rows, i);
        if (object_number(row, "uid") == geteuid() &&
            g_str_equal(object_text(row, "name"), place->job_name) &&
            !(only_ended && is_active(row)))
            return row;
    }
    return NULL;
}

static json_t *describe(const json_t *row, gboolean is_over, gboolean is_requeued)
{
    gboolean lacked_memory = object_flag(row, "is_out_of_memory");
    return json_pack("{ss so sb sb}", "state",
                     lacked_memory ? "OUT_OF_MEMORY" : object_text(row, "state"), "reason",
                     object_from_bytes(object_text(row, "reason")), "is_over", is_over,
                     "is_requeued", is_requeued);
}

json_t *endpoint_job_find(const EndpointPlace *place, gint64 job, gboolean has_started)
{
    g_auto(GStrv) env = instance_plain_environment(place->instance);
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, job);
    g_autoptr(json_t) rows = lookup_live(env, id, NULL);
    if (!rows)
        return NULL;
    const json_t *live = find_own(place, rows, FALSE);
    const char *state = object_text(live, "state");
    /* Whoever has held a job wants it to stay in the queue. */
    gboolean is_requeued = has_started && g_str_equal(state, "PENDING") &&
                           !text_matches(object_text(live, "reason"), "(?i)held");
    /* A job on a lost node can stay COMPLETING, while the accounting knows how it ended. */
    if (is_active(live) && !is_requeued && !g_str_equal(state, "COMPLETING"))
        return describe(live, FALSE, FALSE);
    g_autoptr(json_t) attempts = history_read(env, id, NULL);
    const json_t *past = find_own(place, attempts, TRUE);
    if (past)
        return describe(past, TRUE, is_active(live));
    if (live)
        return describe(live, !is_active(live), FALSE);
    return attempts ? describe(NULL, TRUE, FALSE) : NULL;
}

static gint64 find_started(const char *directory, gint64 latest)
{
    g_autoptr(GPtrArray) names = files_list(directory);
    gint64 found = 0;
    for (const char *const *name = words_of(names); *name; name++)
        if (text_matches(*name, "^\\d+\\.(log|state)\\z") && text_number(*name) <= latest)
            found = MAX(found, text_number(*name));
    return found ? found : latest;
}

char *endpoint_job_log(const char *directory, gint64 job)
{
    job = find_started(directory, job);
    g_autoptr(json_t) state = endpoint_job_load_state(directory, job);
    if (*object_text(state, "log") == '/')
        return g_strdup(object_text(state, "log"));
    return endpoint_job_file(directory, job, "log");
}

json_t *endpoint_job_find_own(const Instance *instance, const char *name, GError **error)
{
    return rpc_accountd(instance, "serve find own",
                        json_pack("{so}", "name", object_from_bytes(name)), error);
}
