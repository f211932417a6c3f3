/* `tarn check` reports what is wrong with job scripts, without submitting them. */
#include "cli/cli.h"
#include "feature/check/check.h"
#include "feature/check/cluster_context.h"
#include "feature/check/syntax.h"
#include "lib/base/runtime.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/site_load.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A disk whose size the site file leaves out may have any size. */
#define UNKNOWN_DISK (G_MAXUINT32 - 2)

static void warn_of_partial_check(const char *name, gsize length)
{
    g_autofree char *parser = runtime_find_program("shfmt");
    if (!parser)
        fputs("tarn: only the directives were checked; install shfmt for the commands\n", stderr);
    else if (length > SYNTAX_MAX_BYTES && length <= SCRIPT_MAX_BYTES)
        fprintf(stderr, "tarn: %s is over %d KB, so only its directives and syntax were checked\n",
                name, SYNTAX_MAX_BYTES >> 10);
}

/* Prints the findings, or adds them to LIST if that is not NULL. Returns FALSE if one is an error,
 * or if the script cannot be read. */
static gboolean check_file(CheckContext *check_context, const char *name, const char *const *args,
                           json_t *list)
{
    g_autoptr(GError) error = NULL;
    files_autoclose int fd =
        g_str_equal(name, "-") ? dup(STDIN_FILENO) : open(name, O_RDONLY | O_CLOEXEC);
    g_autoptr(GBytes) bytes = check_read(fd, name, &error);
    if (!bytes) {
        cli_fail(error);
        return FALSE;
    }
    g_auto(GStrv) env = g_get_environ();
    gsize length = 0;
    const char *text = g_bytes_get_data(bytes, &length);
    g_autoptr(GPtrArray) findings =
        check_script(check_context, &(CheckInput){name, text, length, args, .env = env,
                                                  .are_args_typed = *args != NULL});
    g_autoptr(json_t) own = check_findings_to_json(findings, name);
    json_array_extend(list, own);
    for (guint i = 0; !list && i < findings->len; i++) {
        g_autofree char *line = check_finding_format(findings->pdata[i], name);
        puts(line);
    }
    warn_of_partial_check(name, length);
    return !check_findings_have_error(findings);
}

int cmd_check(char **argv)
{
    gboolean as_json = FALSE;
    g_autofree char *site_file = NULL;
    g_autofree char *typed = NULL;
    const GOptionEntry options[] = {
        {.long_name = "json", .arg_data = &as_json},
        {.long_name = "site", .arg = G_OPTION_ARG_FILENAME, .arg_data = &site_file},
        {.long_name = "options", .arg = G_OPTION_ARG_FILENAME, .arg_data = &typed},
        {0},
    };
    const char *const *names = cli_parse(&(CliSpec){"check", options, 1, G_MAXUINT, FALSE}, argv);
    g_auto(GStrv) args = NULL;
    if (typed && text_matches(typed, "\\S") && !g_shell_parse_argv(typed, NULL, &args, NULL)) {
        fputs("tarn: the options have a quote that does not end\n", stderr);
        return CLI_FAILED;
    }
    int status = CLI_FINE;
    g_autofree char *rehearsed = site_file ? NULL : cli_rehearsal_site();
    const char *file = site_file ? site_file : rehearsed;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = file ? NULL : cli_open_instance(&error);
    if (error) {
        fprintf(stderr, "tarn: %s\nWithout one, name its site file with --site.\n", error->message);
        return CLI_FAILED;
    }
    g_autoptr(Site) site =
        instance ? instance_load_site(instance, &error) : site_load(file, &error);
    if (!site)
        return cli_fail(error);
    g_autoptr(Machine) nowhere = machine_new();
    nowhere->local_disk = UNKNOWN_DISK;
    g_auto(CheckContext) check_context =
        instance ? cluster_context_of(instance, site) : (CheckContext){site, .machine = nowhere};
    g_autoptr(json_t) list = as_json ? json_array() : NULL;
    for (; *names; names++)
        if (!check_file(&check_context, *names, args ? (const char *const *)args : WORDS(NULL),
                        list))
            status = CLI_FAILED;
    if (list)
        cli_print_json(list);
    return status;
}
