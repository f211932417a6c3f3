/* This is the tarn command. It finds the handler for its first argument in commands.def. */
#include "cli/cli.h"
#include "cli/namesakes.h"
#include "lib/base/log.h"
#include "lib/base/program.h"
#include "lib/base/words.h"
#include "lib/state/programs.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(char **argv);
} commands[] = {
#define COMMAND(name, handler, group, summary) {name, handler},
#include "cli/commands.def"
#undef COMMAND
};

static int dispatch(char **argv)
{
    /* These other names are links to this program. */
    g_autofree char *program = g_path_get_basename(argv[0]);
    if (g_str_equal(program, "sinteractive"))
        return cmd_sinteractive(argv);
    if (g_str_equal(program, "jobinfo"))
        return cmd_why(argv);

    if (g_strv_contains(WORDS("myquota", "diskusage_report"), program)) {
        *argv = (char *)"quota";
    } else if (g_strv_contains(WORDS(PROGRAM_COMMON_NAMES), program)) {
        namesakes_defer(program, argv);
        *argv += strlen(*argv) - strlen(program);
    } else {
        argv = cli_skip_common_options(argv + 1);
    }
    if (!*argv)
        return cli_usage("", "name a command");
    if (cli_asks_for_help(*argv))
        return cli_help("tarn");
    if (g_str_equal(*argv, "--version"))
        return puts("tarn " TARN_VERSION) < 0;
    cli_remember(argv);
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(*argv, commands[i].name))
            return commands[i].run(argv);
        words_add(names, "%s", commands[i].name);
    }
    words_sort(names);
    g_autofree char *hint = words_suggest(*argv, words_of(names));
    return cli_usage("", "there is no command '%s'; %s", *argv, hint);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    program_start();
    log_start_command(FALSE);
    return program_finish(dispatch(argv));
}
