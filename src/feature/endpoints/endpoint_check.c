#include "feature/endpoints/endpoint_check.h"

#include "feature/apps/app_catalog.h"
#include "feature/endpoints/endpoint_presets.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

typedef struct {
    const Machine *machine;
    const EndpointDefinition *definition;
    char **env;
    GPtrArray *notes;
} EndpointCheck;

static char *resolve(const EndpointCheck *check, const char *path)
{
    const char *chosen = endpoint_definition_option(check->definition, "chdir");
    g_autofree char *directory =
        g_canonicalize_filename(chosen ? chosen : ".", check->definition->sbatch->directory);
    return g_canonicalize_filename(path, directory);
}

/* Takes ownership of PROBLEM. PATH, which may be NULL, is the file that is missing. */
static gboolean report(const EndpointCheck *check, const char *path, char *problem, GError **error)
{
    g_autofree char *text = problem;
    gboolean is_sure = !check->machine->platform->has_other_machines ||
                       (path && files_is_within(path, g_get_home_dir()));
    if (is_sure)
        return error_fail(error, "%s", text);
    words_add(check->notes, "the endpoint fails unless its node differs from this machine: %s",
              text);
    return TRUE;
}

static gboolean check_file(const EndpointCheck *check, const char *given, GError **error)
{
    g_autofree char *path = resolve(check, given);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *shown = text_show(path);
    return report(check, path, g_strdup_printf("there is no file %s", shown), error);
}

static gboolean is_on_path(const EndpointCheck *check, const char *program)
{
    g_autoptr(GPtrArray) directories = words_split(g_environ_getenv(check->env, "PATH"), ":");
    for (const char *const *directory = words_of(directories); *directory; directory++) {
        g_autofree char *path = g_build_filename(*directory, program, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return TRUE;
    }
    return FALSE;
}

static gboolean check_preset(const EndpointCheck *check, const Site *site, GError **error)
{
    const char *model = check->definition->model;
    const EndpointPreset *preset = endpoint_preset_find(check->definition->preset, error);
    if (!preset)
        return FALSE;
    if (text_matches(model, "^\\.{0,2}/|\\.gguf\\z") && !check_file(check, model, error))
        return FALSE;
    if (is_on_path(check, preset->program) ||
        app_catalog_may_have_module(site, check->machine, preset->name))
        return TRUE;
    return report(
        check, NULL,
        g_strdup_printf(READER_ENDING("%s is neither on your PATH nor a module; ",
                                      "an administrator installs it with '%starn software add %s'",
                                      "ask for it on the page Requests"),
                        preset->program, check->machine->platform->admin_prefix, preset->name),
        error);
}

static gboolean check_command(const EndpointCheck *check, GError **error)
{
    const char *program = words_of(check->definition->command)[0];
    /* A line for a shell may load a module first, and a variable may set the PATH. */
    if (!program || text_matches(program, "\\s|^\\w+="))
        return TRUE;
    if (strchr(program, '/'))
        return check_file(check, program, error);
    if (is_on_path(check, program))
        return TRUE;
    g_autofree char *shown = text_show(program);
    return report(
        check, NULL,
        g_strdup_printf(
            "there is no command %s on your PATH; load its module or its environment first", shown),
        error);
}

gboolean endpoint_check(const Instance *instance, const Site *site,
                        const EndpointDefinition *definition, GPtrArray *notes, GError **error)
{
    g_auto(GStrv) env = g_strdupv((char **)words_of(definition->sbatch->environment));
    /* An image has programs and files of its own. */
    if (endpoint_definition_option(definition, "container-image") ||
        endpoint_definition_option(definition, "container-name") ||
        g_environ_getenv(env, "PYXIS_CONTAINER_IMAGE") ||
        g_environ_getenv(env, "PYXIS_CONTAINER_NAME"))
        return TRUE;
    const EndpointCheck check = {instance->machine, definition, env, notes};
    return *definition->preset ? check_preset(&check, site, error) : check_command(&check, error);
}
