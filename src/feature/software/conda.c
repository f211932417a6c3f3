#include "feature/software/conda.h"

#include "feature/software/install_progress.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/base/log.h"
#include "lib/base/run.h"
#include "lib/base/share.h"
#include "lib/base/text.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"
#include "lib/gpu/cuda.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define DOWNLOADS ".downloads"
#define FIRST_SPLIT_CUDA 12 /* the first release that is not the one package cudatoolkit */
#define CLIMB_STEPS 8
#define SOLVE_TIMEOUT 1800
#define INSTALL_TIMEOUT (6 * 3600)
#define ACTIVATION_TIMEOUT 300

static const char *subdir_of(const CondaPlatform *platform)
{
    return g_str_equal(platform->architecture, "aarch64") ? "linux-aarch64" : "linux-64";
}

static char *find_client(GError **error)
{
    for (const char *const *name = WORDS("micromamba", "mamba", "conda"); *name; name++) {
        char *path = g_find_program_in_path(*name);
        if (path)
            return path;
    }
    error_fail(error, "%s", share_text("software/no-client.txt"));
    return NULL;
}

/* The solver must see the nodes, not the head: their driver, their C library, and no processor
 * features beyond the architecture's first. The caller's proxy and certificates stay. */
static char **client_environment(const CondaRequest *request, const char *downloads,
                                 const char *settings)
{
    const CondaPlatform *platform = request->platform;
    g_autofree char *driver = platform->driver ? cuda_format(platform->driver) : g_strdup("");
    const char *const *pairs = WORDS(
        "CONDA_SUBDIR", subdir_of(platform), "CONDA_OVERRIDE_CUDA", driver,
        "CONDA_OVERRIDE_ARCHSPEC", platform->architecture, "CONDA_PKGS_DIRS", downloads,
        "MAMBA_ROOT_PREFIX", downloads, "CONDARC", settings, "CONDA_REGISTER_ENVS", "false",
        "PYTHONUNBUFFERED", "1", platform->glibc ? "CONDA_OVERRIDE_GLIBC" : NULL, platform->glibc);
    char **env = g_get_environ();
    for (; *pairs; pairs += 2)
        env = g_environ_setenv(env, pairs[0], pairs[1], TRUE);
    return env;
}

/* Returns the client's settings file, as JSON, which is valid YAML. It rules out cudatoolkit unless
 * that is wanted: the solver thinks that builds for CUDA 11 and older need no driver, and would
 * prefer one from 2021 to today's CPU build. */
static char *render_pins(const CondaRequest *request)
{
    g_autoptr(json_t) pins = object_from_words(request->platform->pins);
    gboolean wants_old =
        request->platform->driver && CUDA_MAJOR(request->platform->driver) < FIRST_SPLIT_CUDA;
    for (const char *const *spec = words_of(request->specs); *spec; spec++)
        wants_old = wants_old || g_str_has_prefix(*spec, "cudatoolkit");
    if (!wants_old)
        json_array_append_new(pins, json_string("cudatoolkit <0a0"));
    g_autoptr(json_t) settings = json_pack("{sO}", "pinned_packages", pins);
    return json_dumps(settings, 0);
}

/* With --verbose, the client shows its own output. */
static gboolean run_install(Run *run, const char *prefix, const char *log, GError **error)
{
    run->timeout = INSTALL_TIMEOUT;
    run->is_shown = log_is_verbose();
    files_autoclose int sink = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (sink < 0)
        return error_errno(error, "cannot write %s", log);
    if (run->is_shown)
        return run_to_end(run, NULL, error);
    run->sink = sink;
    run->timeout = 1;
    Running *client = run_start(run, error);
    if (!client)
        return FALSE;
    InstallProgress progress = install_progress_begin(log, prefix);
    for (Wait wait = wait_begin(INSTALL_TIMEOUT); wait_again(&wait) && !run_await(client, 0);)
        install_progress_show(&progress);
    gboolean is_late = !run_await(client, 0);
    gboolean is_done = run_finish(client, NULL, is_late ? NULL : error);
    install_progress_end(&progress, is_done);
    if (is_late && !is_done)
        return error_fail(error, "the install did not finish within %d hours",
                          INSTALL_TIMEOUT / 3600);
    return is_done;
}

static const RunFailure failures[] = {
    {"not loaded", TARN_ERROR_UNREACHABLE},
    {"UnavailableInvalidChannel", TARN_ERROR_UNREACHABLE},
    {"CondaHTTPError", TARN_ERROR_UNREACHABLE},
    {0},
};

/* Replaces the client's complaint about a channel that it cannot read, which names no remedy. */
static void blame_channel(const CondaRequest *request, GError **error)
{
    if (!error || !error_is(*error, TARN_ERROR_UNREACHABLE))
        return;
    for (guint i = 0; i < request->channels->len; i++) {
        const char *channel = request->channels->pdata[i];
        g_autofree char *escaped = g_regex_escape_string(channel, -1);
        g_autofree char *pattern = g_strdup_printf("(^|[ /<\\[])%s/*(/noarch|/linux-| <)", escaped);
        if (!g_regex_match_simple(pattern, (*error)->message, G_REGEX_RAW, 0))
            continue;
        g_autoptr(GError) said = g_steal_pointer(error);
        g_autoptr(GRegex) first_line = g_regex_new(
            "(Download error|Transfer finalized|Unable to retrieve|HTTP \\d).*?(?=\\\\n|$)",
            G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        g_autofree char *cause = g_regex_match(first_line, said->message, 0, &match)
                                     ? g_match_info_expand_references(match, "\n\\0", NULL)
                                     : NULL;
        error_fail(error, "the channel %s cannot be read. Check that this machine reaches it%s%s",
                   channel,
                   i ? ", and its spelling under 'software.channels' in the site file" : "",
                   cause ? cause : "");
        return;
    }
}

static gboolean create(const CondaRequest *request, const char *prefix, char **solution,
                       GError **error)
{
    g_autofree char *downloads =
        g_build_filename(request->root, DOWNLOADS, subdir_of(request->platform), NULL);
    g_autofree char *settings = g_build_filename(downloads, "settings.yaml", NULL);
    g_autofree char *text = render_pins(request);
    g_autofree char *client = find_client(error);
    if (!client)
        return FALSE;
    if (!files_write(settings, text, 0644, error))
        return FALSE;
    g_autoptr(GPtrArray) argv = words_new();
    words_extend(argv, WORDS(client, "create", "--yes", "--prefix", prefix, "--override-channels"));
    for (const char *const *channel = words_of(request->channels); *channel; channel++)
        words_extend(argv, WORDS("--channel", *channel));
    words_extend(argv, WORDS(solution ? "--dry-run" : NULL, "--json"));
    words_extend(argv, words_of(request->specs));
    g_auto(GStrv) env = client_environment(request, downloads, settings);
    g_autofree char *log = g_build_filename(request->root, DOWNLOADS, CONDA_LOG_FILE, NULL);
    Run run = {.argv = words_of(argv), .env = env, .timeout = SOLVE_TIMEOUT, .failures = failures};
    gboolean is_done =
        solution ? run_to_end(&run, solution, error) : run_install(&run, prefix, log, error);
    if (!is_done) {
        blame_channel(request, error);
        return FALSE;
    }
    g_autofree char *kept = g_build_filename(prefix, CONDA_LOG_FILE, NULL);
    if (!solution && rename(log, kept) < 0)
        return error_errno(error, "cannot keep %s", log);
    return TRUE;
}

static json_t *describe(const json_t *record)
{
    return json_pack(
        "{ss ss ss ss}", "channel", object_text(record, "channel"), "name",
        object_text(record, "name"), "version", object_text(record, "version"), "build",
        object_text(record, json_object_get(record, "build") ? "build" : "build_string"));
}

json_t *conda_solve(const CondaRequest *request, GError **error)
{
    g_autofree char *nowhere = g_build_filename(request->root, DOWNLOADS, "trial", NULL);
    g_autofree char *printed = NULL;
    if (!create(request, nowhere, &printed, error))
        return NULL;
    g_autoptr(json_t) answer = json_loads(printed, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *linked = json_object_get(json_object_get(answer, "actions"), "LINK");
    json_t *packages = json_array();
    for (size_t i = 0; i < json_array_size(linked); i++)
        json_array_append_new(packages, describe(json_array_get(linked, i)));
    return packages;
}

/* Left alone, the solver prefers any old version to a build that its makers rank low, as they do
 * CPU builds. So this asks again and again for a version above the last one. */
char *conda_find_newest(const CondaRequest *request)
{
    const char *name = request->specs->pdata[0];
    char *newest = NULL;
    gboolean has_cuda = FALSE;
    for (guint i = 0; i < CLIMB_STEPS; i++) {
        g_autoptr(GPtrArray) specs = words_new();
        g_ptr_array_add(specs, g_strjoin(">", name, newest, NULL));
        words_extend(specs, words_of(request->specs) + 1);
        g_autoptr(json_t) packages = conda_solve(
            &(CondaRequest){request->root, request->channels, request->platform, specs}, NULL);
        const char *version = conda_version_of(packages, name);
        if (!version || (has_cuda && !conda_version_of(packages, "cuda-version")))
            break;
        has_cuda = request->platform->driver && conda_version_of(packages, "cuda-version");
        g_free(newest);
        newest = g_strdup(version);
    }
    return newest;
}

/* Deletes the downloaded archives. Each lies beside the directory that it was unpacked into, at a
 * depth that the client chooses. */
static void delete_archives(const char *root)
{
    g_autofree char *downloads = g_build_filename(root, DOWNLOADS, NULL);
    run_system(WORDS("find", downloads, "-regextype", "posix-extended", "-regex",
                     ".*/(linux-[^/]*|noarch)/[^/]*\\.(conda|tar\\.bz2)", "-type", "f", "-delete"),
               0, NULL, NULL);
}

json_t *conda_install(const CondaRequest *request, const char *prefix, GError **error)
{
    if (!create(request, prefix, NULL, error))
        return NULL;
    g_autofree char *meta = g_build_filename(prefix, "conda-meta", NULL);
    g_autoptr(GPtrArray) names = files_list(meta);
    g_autoptr(json_t) packages = json_array();
    g_autoptr(GString) lock = g_string_new(NULL);
    g_string_printf(lock,
                    "# 'conda create --file' makes the same environment from this.\n# platform: "
                    "%s\n@EXPLICIT\n",
                    subdir_of(request->platform));
    for (const char *const *name = words_of(names); *name; name++) {
        if (!g_str_has_suffix(*name, ".json"))
            continue;
        g_autofree char *path = g_build_filename(meta, *name, NULL);
        g_autoptr(json_t) record = files_load_json(path, G_MAXINT, error);
        if (!record)
            return NULL;
        json_array_append_new(packages, describe(record));
        g_string_append_printf(lock, "%s#%s\n", object_text(record, "url"),
                               object_text(record, "md5"));
    }
    delete_archives(request->root);
    g_autofree char *path = g_build_filename(prefix, CONDA_LOCK_FILE, NULL);
    if (!files_write(path, lock->str, 0644, error))
        return NULL;
    return g_steal_pointer(&packages);
}

static const json_t *find_package(const json_t *packages, const char *spec)
{
    g_autofree char *name = g_strndup(spec, strcspn(spec, "<>=!~"));
    for (size_t i = 0; i < json_array_size(packages); i++)
        if (g_str_equal(object_text(json_array_get(packages, i), "name"), name))
            return json_array_get(packages, i);
    return NULL;
}

const char *conda_version_of(const json_t *packages, const char *spec)
{
    const json_t *package = find_package(packages, spec);
    return package ? object_text(package, "version") : NULL;
}

/* A client gives a channel as its name or its URL, with or without the platform's directory. */
const char *conda_further_channel_of(const CondaRequest *request, const json_t *packages,
                                     const char *spec)
{
    const char *source = object_text(find_package(packages, spec), "channel");
    for (guint i = 1; i < request->channels->len; i++) {
        g_autofree char *escaped = g_regex_escape_string(request->channels->pdata[i], -1);
        g_autofree char *pattern = g_strdup_printf("(^|/)%s(/?(noarch|linux-\\w+))?\\z", escaped);
        if (g_regex_match_simple(pattern, source, G_REGEX_RAW, 0))
            return request->channels->pdata[i];
    }
    return NULL;
}

json_t *conda_activation(const char *prefix, GError **error)
{
    g_autofree char *printed = NULL;
    if (!run_system(WORDS("bash", "-c", share_text("software/activation"), "activation", prefix),
                    ACTIVATION_TIMEOUT, &printed, error))
        return NULL;
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    json_t *variables = json_object();
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) pair = g_strsplit(lines->pdata[i], "=", 2);
        if (pair[1] && *pair[1])
            json_object_set_new(variables, pair[0], json_string(pair[1]));
    }
    return variables;
}

void conda_forget_downloads(const char *root)
{
    g_autofree char *downloads = g_build_filename(root, DOWNLOADS, NULL);
    files_remove_tree(downloads, NULL);
}
