/* `tarn seff` says how much of its request a job has used. It also runs under the name seff. */
#include "cli/cli.h"
#include "feature/why/efficiency.h"

#include <stdio.h>

int cmd_seff(char **argv)
{
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &as_json}, {0}};
    const char *const *jobs = cli_parse(&(CliSpec){"seff", options, 1, G_MAXUINT, FALSE}, argv);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_instance(&error);
    if (!instance || !cli_check_up(instance, &error))
        return cli_fail(error);
    g_autoptr(json_t) all = json_array();
    for (; *jobs; jobs++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) figures = efficiency_measure(instance, *jobs, &failure);
        if (!figures) {
            status = cli_fail(failure);
            continue;
        }
        g_autofree char *text = efficiency_text(figures);
        if (!as_json)
            printf("%s%s", json_array_size(all) ? "\n" : "", text);
        json_array_append(all, figures);
    }
    if (as_json)
        cli_print_json(all);
    return status;
}
