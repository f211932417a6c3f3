#include "base/words.h"
#include "cluster/lifecycle.h"
#include "cmd/cli.h"

#include <stdio.h>

int cmd_up(char **argv)
{
    gboolean personal = FALSE;
    const GOptionEntry options[] = {{.long_name = "personal", .arg_data = &personal}, {0}};
    const char *site = cli_parse(&(CliSpec){"up", options, 0, 1, FALSE}, argv)[0];
    g_autofree char *state = cli_state(TRUE);
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(GError) error = NULL;
    if (!lifecycle_up(state, site, personal, notes, &error))
        return cli_fail(error);
    printf("The cluster in %s is up.\n", state);
    cli_print_notes(notes);
    return CLI_FINE;
}
