#include "cli/cli.h"

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *state_option;

int cli_fail(const GError *error)
{
    fflush(stdout);
    fprintf(stderr, "tarn: %s\n", error->message);
    return g_error_matches(error, TARN_ERROR, TARN_ERROR_USAGE) ? CLI_USAGE : CLI_FAILED;
}

char **cli_skip_common_options(char **argv)
{
    for (; *argv; argv++) {
        if (g_str_equal(*argv, "--verbose"))
            log_start_command(TRUE);
        else if (g_str_equal(*argv, "--in-portal"))
            reader_set_in_portal(TRUE);
        else if (g_str_has_prefix(*argv, "--state="))
            state_option = *argv + strlen("--state=");
        else if (g_str_equal(*argv, "--state") && argv[1])
            state_option = *++argv;
        else
            break;
    }
    return argv;
}

const char *const *cli_parse(const CliSpec *spec, char **argv)
{
    gboolean help = FALSE;
    gboolean is_verbose = FALSE;
    char *state = NULL;
    const GOptionEntry common[] = {
        {.long_name = "state", .arg = G_OPTION_ARG_FILENAME, .arg_data = &state},
        {.long_name = "verbose", .arg_data = &is_verbose},
        {.long_name = "help", .short_name = 'h', .arg_data = &help},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, spec->takes_command);
    g_option_context_add_main_entries(context, common, NULL);
    if (spec->options)
        g_option_context_add_main_entries(context, spec->options, NULL);

    /* GLib sees only the words before "--", because whether it drops the "--" itself depends on the
     * words after it. */
    int total = (int)g_strv_length(argv);
    int count = 0;
    while (count < total && !g_str_equal(argv[count], "--"))
        count++;
    char **rest = argv + count;
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &count, &argv, &error))
        exit(cli_usage(spec->name, "%s", error->message));
    if (help)
        exit(cli_help(spec->name));
    if (is_verbose)
        log_start_command(TRUE);
    if (state)
        state_option = state;
    if (state_option && !*state_option)
        exit(cli_usage(spec->name, "--state needs a directory"));

    /* A "--" inside the command that is to be run belongs to that command. */
    if (*rest && (count == 1 || !spec->takes_command))
        rest++;
    else if (*rest)
        argv[count++] = *rest++;
    while (*rest)
        argv[count++] = *rest++;
    argv[count] = NULL;
    if ((guint)count - 1 < spec->least)
        exit(cli_usage(spec->name, "'%s' needs an argument", spec->name));
    if ((guint)count - 1 > spec->most)
        exit(cli_usage(spec->name, "unexpected argument '%s'", argv[spec->most + 1]));
    return (const char *const *)argv + 1;
}

char *cli_state(gboolean own_only)
{
    return instance_choose_state(state_option, own_only);
}

void cli_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

void cli_print_notes(const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++)
        printf("note: %s\n", words_of(notes)[i]);
}

void cli_print_lines(const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        puts(lines->pdata[i]);
}

char *cli_resolve(const char *path)
{
    g_autofree char *here = realpath(".", NULL);
    g_autofree char *whole = g_canonicalize_filename(path, here);
    for (char *slash = strrchr(whole, '/'); slash && slash != whole;
         slash = memrchr(whole, '/', slash - whole)) {
        g_autofree char *outer = g_strndup(whole, slash - whole);
        g_autofree char *real = realpath(outer, NULL);
        if (real)
            return g_build_filename(real, slash, NULL);
    }
    return g_steal_pointer(&whole);
}
