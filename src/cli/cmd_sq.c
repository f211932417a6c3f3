/* `tarn sq` lists the caller's jobs, and takes squeue's options. It also runs under the name sq. */
#include "cli/cli.h"
#include "lib/base/run.h"
#include "lib/base/table.h"
#include "lib/slurm/short_queue.h"

#include <stdio.h>
#include <string.h>

static void print_table(const GPtrArray *cells, gboolean has_header)
{
    static const TableColumn columns[SHORT_QUEUE_COLUMNS] = {{"JOBID", TRUE, 0},
                                                             {"USER", FALSE, 7},
                                                             {"ACCOUNT", FALSE, 6},
                                                             {"NAME", FALSE, TABLE_SHRINKS},
                                                             {"ST", FALSE, 0},
                                                             {"TIME_LEFT", TRUE, 2},
                                                             {"NODES", TRUE, 5},
                                                             {"CPUS", TRUE, 3},
                                                             {"GPUS", TRUE, 1},
                                                             {"MEMORY", TRUE, 4},
                                                             {"NODELIST (REASON)", FALSE, 0}};
    Terminal terminal = terminal_detect();
    /* A script counts on every column. */
    if (!terminal.is_terminal)
        terminal.columns = 0;
    g_autoptr(GString) text = g_string_new(NULL);
    table_append(&terminal, text, columns, SHORT_QUEUE_COLUMNS, cells);
    fputs(has_header ? text->str : strchr(text->str, '\n') + 1, stdout);
}

int cmd_sq(char **argv)
{
    const char *const *args = (const char *const *)cli_skip_common_options(argv + 1);
    /* -h is squeue's option for no header. */
    if (g_strv_contains(args, "--help"))
        return cli_help("sq");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_instance(&error);
    if (!instance || !cli_check_up(instance, &error))
        return cli_fail(error);
    if (short_queue_has_own_format(args)) {
        g_autoptr(GPtrArray) command = short_queue_command(args);
        g_auto(GStrv) env = instance_user_environment(instance);
        return run_replace(words_of(command), env);
    }
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) cells = short_queue_list(env, args, &error);
    if (!cells)
        return cli_fail(error);
    print_table(cells, short_queue_wants_header(args));
    return CLI_FINE;
}
