#include "base/error.h"
#include "base/run.h"
#include "base/text.h"
#include "base/words.h"
#include "check/options.h"
#include "cluster/forgotten.h"
#include "cluster/scenery.h"
#include "cmd/cli.h"
#include "slurm/jobs.h"
#include "slurm/remains.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Instance *instance;
    Scene *scene;
    json_t *renamed; /* the new ids, by the lost ones */
} Round;

static GBytes *decode(const json_t *notice, const char *key)
{
    gsize length = 0;
    guchar *bytes = g_base64_decode(object_text(notice, key), &length);
    return g_bytes_new_take(bytes, length);
}

static gboolean rename_job(const GMatchInfo *match, GString *result, gpointer renamed)
{
    g_autofree char *old = g_match_info_fetch(match, 0);
    g_string_append(result, *object_text(renamed, old) ? object_text(renamed, old) : old);
    return FALSE;
}

/* Adds the options to ARGV, and gives the rest of WORDS: the script's name and its arguments. */
static const char *const *add_options(const Round *round, const char *const *words, GPtrArray *argv)
{
    g_autoptr(GRegex) id = g_regex_new("(?<=^|[:,?])\\d+", 0, 0, NULL);
    OptionReader reader = {round->scene, OPTIONS_SBATCH, words, .next = 0};
    for (OptionRead read; (read = options_read(&reader)) != READ_END;) {
        if (read != READ_OPTION && !g_str_equal(words[reader.at], ":"))
            return words + reader.at;
        const char *name = read == READ_OPTION ? reader.option->name : NULL;
        g_autofree char *value =
            name && reader.value && g_str_equal(name, "dependency")
                ? g_regex_replace_eval(id, reader.value, -1, 0, 0, rename_job, round->renamed, NULL)
                : g_strdup(reader.value);
        if (!name)
            words_add(argv, ":");
        else if (!g_strv_contains(WORDS("wait", "quiet"), name))
            words_add(argv, "--%s%s%s", name, value ? "=" : "", value ? value : "");
    }
    return words + g_strv_length((char **)words);
}

/* The script goes by its own path if that still holds it, and else by a copy with its name. */
static char *place_script(const char *name, GBytes *script, const char *spare, GError **error)
{
    g_autoptr(GMappedFile) file = name && g_file_test(name, G_FILE_TEST_IS_REGULAR)
                                      ? g_mapped_file_new(name, FALSE, NULL)
                                      : NULL;
    g_autoptr(GBytes) now = file ? g_mapped_file_get_bytes(file) : NULL;
    if (now && g_bytes_equal(now, script))
        return g_strdup(name);
    g_autofree char *base = g_path_get_basename(name ? name : "sbatch");
    g_autofree char *path = g_build_filename(spare, base, NULL);
    return files_store(path, g_bytes_get_data(script, NULL), g_bytes_get_size(script), 0600, error)
               ? g_steal_pointer(&path)
               : NULL;
}

/* With --export, the job's environment has little of sbatch's. */
static char **restore_environment(const Instance *instance, const GPtrArray *kept)
{
    g_auto(GStrv) own = instance_user_environment(instance);
    char **env = g_strdupv((char **)words_of(kept));
    for (const char *const *name = WORDS("PATH", "HOME", "SLURM_CONF"); *name; name++)
        if (g_environ_getenv(own, *name))
            env = g_environ_setenv(env, *name, g_environ_getenv(own, *name), **name == 'S');
    return env;
}

static gboolean has_wrap(const GPtrArray *argv)
{
    for (const char *const *word = words_of(argv); *word; word++)
        if (g_str_has_prefix(*word, "--wrap="))
            return TRUE;
    return FALSE;
}

/* Gives the new id. */
static char *submit(const Round *round, const json_t *notice, const char *spare, GError **error)
{
    g_autoptr(GBytes) script = decode(notice, "script");
    g_autoptr(GBytes) bytes = decode(notice, "environment");
    g_autoptr(GPtrArray) kept =
        remains_read_environment(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autoptr(GPtrArray) submission = forgotten_read_submission(kept);
    g_auto(GStrv) env = restore_environment(round->instance, kept);
    const char *directory = g_environ_getenv(env, "SLURM_SUBMIT_DIR");
    if (submission->len < 2 || !directory) {
        error_fail(error,
                   "its command line is not known; 'tarn resubmit --script %s' prints its script",
                   object_text(notice, "job"));
        return NULL;
    }
    if (chdir(directory) < 0 && !error_errno(error, "cannot enter %s", directory))
        return NULL;
    g_autoptr(GPtrArray) argv = words_split("sbatch --parsable", " ");
    const char *const *rest = add_options(round, words_of(submission) + 2, argv);
    if (!has_wrap(argv)) {
        char *path = place_script(*rest, script, spare, error);
        if (!path)
            return NULL;
        g_ptr_array_add(argv, path);
        words_extend(argv, rest + (*rest != NULL));
    }
    g_autofree char *printed = NULL;
    return run_to_end(&(Run){.argv = words_of(argv), .env = env}, &printed, error)
               ? g_strndup(printed, strspn(printed, "0123456789"))
               : NULL;
}

static json_t *fetch(const Instance *instance, const char *job, GError **error)
{
    g_autoptr(json_t) reply = forgotten_ask(
        instance, json_pack("{so sb}", "job", object_from_bytes(job), "whole", TRUE), error);
    json_t *notice = json_array_get(json_object_get(reply, "jobs"), 0);
    if (!reply || *object_text(notice, "script"))
        return json_incref(notice);
    if (!object_flag(notice, "has_script"))
        error_fail(error, "no script of it is kept; 'tarn resubmit' lists your lost jobs");
    else if (object_number(notice, "uid") != geteuid())
        error_fail(error, "it is %s's", object_text(notice, "user"));
    else
        error_fail(error, "name its array, %s", object_text(notice, "job"));
    return NULL;
}

static gboolean resubmit(const Round *round, const char *job, gboolean dry_run, GError **error)
{
    g_autoptr(json_t) notice = fetch(round->instance, job, error);
    if (notice && *object_text(notice, "again"))
        return error_fail(error, "it was submitted again already, as job %s",
                          object_text(notice, "again"));
    if (notice && dry_run)
        printf("Job %s would be submitted again.\n", job);
    g_autofree char *spare = notice && !dry_run ? g_dir_make_tmp("tarn-XXXXXX", error) : NULL;
    g_autofree char *id = spare ? submit(round, notice, spare, error) : NULL;
    if (spare)
        files_remove_tree(spare, NULL);
    if (id) {
        printf("Job %s is now job %s.\n", job, id);
        json_object_set_new(round->renamed, job, json_string(id));
        json_decref(
            forgotten_ask(round->instance, json_pack("{ss ss}", "job", job, "again", id), error));
    }
    return !*error;
}

static void print_notices(const json_t *notices)
{
    for (size_t i = 0; i < json_array_size(notices); i++) {
        g_autofree char *text = forgotten_explain(json_array_get(notices, i));
        puts(text);
    }
    if (!json_array_size(notices))
        puts("Slurm has forgotten no job of yours.");
}

static int print_script(const Instance *instance, const char *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) notice = fetch(instance, job, &error);
    g_autoptr(GBytes) script = decode(notice, "script");
    if (notice)
        fwrite(g_bytes_get_data(script, NULL), 1, g_bytes_get_size(script), stdout);
    return notice ? CLI_FINE : cli_fail(error);
}

/* Without NAMED, all that did not run to their end. */
static int resubmit_each(Round *round, const json_t *notices, const char *const *named,
                         gboolean dry_run)
{
    g_autoptr(GPtrArray) jobs = words_new();
    words_extend(jobs, named);
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *notice = json_array_get(notices, i);
        const char *job = object_text(notice, "job");
        json_object_set(round->renamed, job, json_object_get(notice, "again"));
        if (*named || !object_flag(notice, "has_script") || *object_text(notice, "again"))
            continue;
        if (remains_has_ended(object_text(notice, "fate")))
            printf("Job %s is left out: it had ended, %s.\n", job, object_text(notice, "fate"));
        else
            words_add(jobs, "%s", job);
    }
    int status = CLI_FINE;
    for (const char *const *job = words_of(jobs); *job; job++) {
        g_autoptr(GError) error = NULL;
        if (resubmit(round, *job, dry_run, &error))
            continue;
        g_prefix_error(&error, "job %s: ", *job);
        status = cli_fail(error);
    }
    if (!jobs->len)
        puts("There is nothing to submit again.");
    return status;
}

int cmd_resubmit(char **argv)
{
    gboolean all = FALSE, script = FALSE, dry_run = FALSE, as_json = FALSE;
    const GOptionEntry options[] = {
        {.long_name = "all", .arg_data = &all},
        {.long_name = "script", .arg_data = &script},
        {.long_name = "dry-run", .arg_data = &dry_run},
        {.long_name = "json", .arg_data = &as_json},
        {0},
    };
    const char *const *args = cli_parse(&(CliSpec){"resubmit", options, 0, G_MAXUINT, FALSE}, argv);
    if ((all && *args) || (script && (!*args || args[1])) || (as_json && (all || *args)))
        return cli_usage("resubmit", "give jobs, or --all, or --script and one job, or --json");
    for (const char *const *job = args; *job; job++)
        if (!jobs_is_id(*job))
            return cli_usage("resubmit", "name a job by its number");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_instance(&error);
    g_autoptr(Site) site = instance ? instance_load_site(instance, &error) : NULL;
    g_autoptr(json_t) own = site ? forgotten_ask(instance, json_object(), &error) : NULL;
    if (!own)
        return cli_fail(error);
    if (script)
        return print_script(instance, *args);
    const json_t *notices = json_object_get(own, "jobs");
    if (!all && !*args) {
        (as_json ? cli_print_json : print_notices)(notices);
        return CLI_FINE;
    }
    g_auto(Scene) scene = scenery_of(instance, site);
    g_autoptr(json_t) renamed = json_object();
    return resubmit_each(&(Round){instance, &scene, renamed}, notices, args, dry_run);
}
