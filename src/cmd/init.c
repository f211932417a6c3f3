#include "base/error.h"
#include "base/files.h"
#include "cluster/hardware.h"
#include "cmd/cli.h"

#include <fcntl.h>
#include <stdio.h>

int cmd_init(char **argv)
{
    const char *const *args = cli_parse(&(CliSpec){.name = "init", .most = 1}, argv);
    g_autoptr(Hardware) hardware = hardware_probe();
    g_autofree char *text = hardware_describe(hardware, "personal");
    if (!args[0]) {
        fputs(text, stdout);
        return CLI_FINE;
    }
    g_autoptr(GError) error = NULL;
    files_autoclose int file = open(args[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 || dprintf(file, "%s", text) < 0) {
        error_errno(&error, "cannot make %s", args[0]);
        return cli_fail(error);
    }
    printf("Wrote %s. Start it with: tarn up --personal %s\n", args[0], args[0]);
    return CLI_FINE;
}
