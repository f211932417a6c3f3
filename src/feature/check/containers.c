/* These rules find mistakes in the container flags, and commands that a container lacks. */
#include "feature/check/job_paths.h"
#include "feature/check/rules.h"
#include "feature/containers/container_flags.h"
#include "feature/containers/container_options.h"
#include "feature/containers/image_cache.h"
#include "feature/containers/registry.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define KIND "container"
#define AS_NAME(name, argument, help) name,
#define FLAG_NAMES ((const char *const[]){CONTAINER_FLAGS(AS_NAME) NULL})

/* A Use is the container flags of the job, or of one srun in its script. */
typedef struct {
    const JobRequest *request;
    const char *directory;
    Severity severity;       /* of a mistake in the flags */
    Severity file_severity;  /* of a file that is missing now */
    gboolean is_for_the_job; /* The SPANK plugin refuses such flags too. */
} Use;

gboolean rules_is_container_flag(const char *name)
{
    return strstr(name, "container-") && g_strv_contains(FLAG_NAMES, name);
}

gboolean rules_runs_in_container(const JobRequest *request, char **env)
{
    const char *image = g_environ_getenv(env, CONTAINER_VARIABLE_PREFIX "CONTAINER_IMAGE");
    return request_get(request, "container-image") || request_get(request, "container-name") ||
           (image && *image);
}

/* Returns FALSE if the shell computes a part of VALUE. */
static gboolean is_known(const char *value)
{
    return !strpbrk(value, BODY_UNKNOWN BODY_TMPDIR);
}

/* The parser's messages have their remedy after a semicolon or a full stop. */
static void blame(Check *check, const Use *use, const char *name, Severity severity,
                  const char *message)
{
    g_autoptr(GString) text = g_string_new(message);
    if (!g_string_replace(text, "; ", "\n", 1) && !g_string_replace(text, ". In ", "\nin ", 1))
        g_string_append(text, READER_ENDING("\n", "see 'tarn guide containers'",
                                            "see the guide's page on containers"));
    Setting *setting = request_get(use->request, name);
    guint line = setting && setting->line ? setting->line : use->request->line;
    if (setting)
        setting->is_blamed = TRUE;
    check_findings_add(check->findings, severity, KIND, line, "%s", text->str);
}

static ContainerOptions *read_options(Check *check, const Use *use)
{
    g_autoptr(GPtrArray) flags = words_new();
    g_autoptr(ContainerOptions) options = NULL;
    for (const char *const *name = FLAG_NAMES; *name; name++) {
        const Setting *setting = request_get(use->request, *name);
        if (!setting || !is_known(setting->value))
            continue;
        words_add(flags, "--%s=%s", *name, setting->value);
        g_autoptr(GError) error = NULL;
        g_clear_pointer(&options, container_options_free);
        options = container_options_parse(words_of(flags), NULL, &error);
        if (options)
            continue;
        if (!use->is_for_the_job || !check->check_context->precedes_submission)
            blame(check, use, *name, use->severity, error->message);
        return NULL;
    }
    return g_steal_pointer(&options);
}

static void check_file(Check *check, const Use *use, const char *name, const char *path,
                       const char *remedy)
{
    g_autofree char *absolute = body_path(use->directory, path);
    if (!is_known(absolute) || !check_context_shares(check->check_context, absolute))
        return;
    if (access(absolute, F_OK) == 0 || errno != ENOENT)
        return;
    g_autofree char *message =
        g_strdup_printf("--%s needs %.200s, which does not exist; %s", name, absolute, remedy);
    blame(check, use, name, use->file_severity, message);
}

static void check_registry(Check *check, const Use *use, const ImageName *image)
{
    CheckContext *context = check->check_context;
    guint port = 0;
    g_autofree char *host = image_name_host(image, &port);
    /* An address, or a name without a dot, may be inside the site. */
    if (context->site->internet == INTERNET_OPEN || !context->machine->platform->manages_host ||
        !text_matches(host, "^([a-z0-9-]+\\.)+[a-z]{2,}\\z"))
        return;
    if (rules_may_reach(context, host, port) || image_cache_has(image))
        return;
    g_autofree char *rule = registry_rule_for(host, port);
    g_autofree char *request =
        g_strdup_printf(READER_ENDING(", or ask for it ", "with: tarn net request %s --reason TEXT",
                                      "on the page Requests"),
                        rule);
    const Setting *setting = request_get(use->request, "container-image");
    check_findings_add(check->findings, MIN(use->severity, SEVERITY_WARNING), "network",
                       setting->line ? setting->line : use->request->line,
                       "the image is at %s, which jobs here may not reach\nrun 'tarn container "
                       "pull %.200s' on a login machine first%s",
                       host, image->shown,
                       context->site->internet == INTERNET_ALLOW_LIST ? request : "");
}

static void check_use(Check *check, const Use *use)
{
    g_autoptr(ContainerOptions) options = read_options(check, use);
    if (!options)
        return;
    /* A named container that exists needs no image. */
    if (options->image && options->image->path && !options->name)
        check_file(check, use, "container-image", options->image->path,
                   READER_ENDING("correct the path",
                                 ", or make it with 'tarn container pull IMAGE --output FILE'",
                                 ""));
    else if (options->image && !options->image->path)
        check_registry(check, use, options->image);
    for (guint i = 0; i < options->mounts->len; i++) {
        const ContainerMount *mount = options->mounts->pdata[i];
        if (mount->kind == CONTAINER_MOUNT_BIND && !mount->is_optional)
            check_file(check, use, "container-mounts", mount->source,
                       "make it first. A mount is SOURCE:TARGET, with the node's path first");
    }
    g_autofree char *folder = options->save ? g_path_get_dirname(options->save) : NULL;
    if (folder)
        check_file(check, use, "container-save", folder, "make that directory first");
}

/* Warns if the command WORDS runs a file of the job's directory by a relative path, although the
 * container starts elsewhere. Returns TRUE if it did. */
static gboolean check_workdir(Check *check, const Use *use, const char *const *words, guint line)
{
    const JobRequest *request = use->request;
    const char *word = rules_find_script(words);
    if (!word || *word == '/' || !body_is_known(word) || !body_is_known(use->directory) ||
        !check->check_context->is_live || !request_get(request, "container-image") ||
        request_first(request, "container-workdir container-entrypoint chdir") ||
        g_getenv(CONTAINER_VARIABLE_PREFIX "CONTAINER_WORKDIR") ||
        g_getenv(CONTAINER_VARIABLE_PREFIX "CONTAINER_MOUNTS") ||
        (check->script && text_matches(check->script->text, "CONTAINER_(WORKDIR|MOUNTS)")))
        return FALSE;
    g_autofree char *path = body_path(use->directory, word);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    /* A mount may put the file into the image's working directory. */
    g_autoptr(GPtrArray) mounts = words_split(request_text(request, "container-mounts"), ",");
    for (const char *const *mount = words_of(mounts); *mount; mount++) {
        g_autofree char *given = g_strndup(*mount, strcspn(*mount, ":"));
        g_autofree char *source = body_path(use->directory, given);
        if (!body_is_known(source) || *given == '~' || files_is_within(path, source))
            return FALSE;
    }
    check_findings_add(
        check->findings, MIN(use->severity, SEVERITY_WARNING), KIND, line,
        "a container starts in its image's working directory, so it does not find your "
        "%.200s\nadd --container-workdir=%.200s",
        word, use->directory);
    return TRUE;
}

void rules_check_container_command(Check *check, const json_t *options)
{
    g_autoptr(JobRequest) request = request_new(NULL, 1);
    const char *key = NULL;
    json_t *value = NULL;
    /* Slurm names a plugin's option spank:PLUGIN:NAME. */
    json_object_foreach ((json_t *)options, key, value) {
        const char *name = strchr(key, ':') ? strrchr(key, ':') + 1 : key;
        const Option *option =
            rules_is_container_flag(name) ? options_named(OPTIONS_SRUN, name) : NULL;
        if (option)
            request_put(request,
                        (Setting){.option = option, .value = (char *)object_text(options, key)});
    }
    g_autoptr(GPtrArray) words = words_new();
    object_to_words(json_object_get(options, "argv"), words);
    g_autofree char *directory = g_canonicalize_filename(object_text(options, "chdir"), NULL);
    check_workdir(check, &(Use){request, directory, .severity = SEVERITY_WARNING}, words_of(words),
                  1);
}

void rules_check_container_request(Check *check, const JobRequest *request, char **env)
{
    g_autofree char *directory = job_paths_directory(request);
    /* An earlier job may make the files. */
    Severity for_files = request_text(request, "dependency") ? SEVERITY_NONE : SEVERITY_ERROR;
    const Use use = {request, directory, SEVERITY_ERROR, for_files, TRUE};
    if (rules_runs_in_container(request, env)) {
        check_use(check, &use);
        return;
    }
    for (const char *const *name = FLAG_NAMES; *name; name++)
        if (request_get(request, *name) && !check->check_context->precedes_submission) {
            g_autofree char *message = g_strdup_printf(
                "--%s does nothing without --container-image, and srun does not inherit it; "
                "give both to the same command",
                *name);
            blame(check, &use, *name, SEVERITY_WARNING, message);
        }
}

void rules_check_container_steps(Check *check, const Body *body, const JobRequest *request)
{
    gboolean may_have_made = request_text(request, "dependency") != NULL;
    for (guint i = 0; i < body->commands->len; i++) {
        const Command *command = body->commands->pdata[i];
        if (command_is(command, "srun") && command_severity(command)) {
            g_autoptr(JobRequest) step = request_new(NULL, command->line);
            OptionReader reader = {OPTIONS_SRUN, words_of(command->words), .next = 1};
            OptionRead read = READ_END;
            while ((read = options_read(&reader)) == READ_OPTION)
                request_put(step,
                            (Setting){reader.option, (char *)(reader.value ? reader.value : ""),
                                      .line = command->line});
            Severity severity = command_severity(command);
            gboolean is_placed = !may_have_made && !request_get(step, "chdir");
            const Use use = {step, command->directory, severity,
                             is_placed ? severity : SEVERITY_NONE, FALSE};
            check_use(check, &use);
            if (read == READ_OTHER)
                check_workdir(check, &use, words_of(command->words) + reader.at, command->line);
        }
        may_have_made |=
            !command_is_inert(command) || command->writes->len || command_is(command, "mkdir");
    }
}

void rules_check_inside_container(Check *check, const Body *body, const JobRequest *request)
{
    gboolean is_at_start = TRUE;
    for (guint i = 0; i < body->commands->len; i++) {
        const Command *command = body->commands->pdata[i];
        const Use use = {request, command->directory, .severity = command_severity(command)};
        is_at_start = is_at_start && !command_is(command, "cd|pushd") &&
                      !check_workdir(check, &use, words_of(command->words), command->line) &&
                      command_is_inert(command);
        /* The image may have such a command of its own. */
        Severity severity = MIN(command_severity(command), SEVERITY_WARNING);
        if (command_is(command, "srun|sbatch|scontrol|squeue|scancel|module|tarn") &&
            !strchr(command_word(command, 0), '/'))
            check_findings_add(check->findings, severity, KIND, command->line,
                               "the whole script runs in the container, which does not have the "
                               "cluster's '%s'\nmove the container's options from #SBATCH to an "
                               "srun line",
                               command_name(command));
    }
}
