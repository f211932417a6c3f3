/* This part of cli.h prints a command's help, and says how a command was misused. */
#include "cli/cli.h"
#include "lib/base/reader.h"
#include "lib/base/share.h"
#include "lib/base/words.h"
#include "lib/service/logs.h"
#include "lib/service/services.h"

#include <stdio.h>

#define LOG_ROW "\n  %-17s%s"

static const struct {
    const char *name;
    const char *group;
    const char *summary;
} commands[] = {
#define COMMAND(name, handler, group, summary) {name, group, summary},
#include "cli/commands.def"
#undef COMMAND
};

/* Returns a line for each command, each after a newline, with a blank line between groups. */
static char *list_commands(void)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (i && !g_str_equal(commands[i].group, commands[i - 1].group))
            g_string_append_c(list, '\n');
        g_string_append_printf(list, "\n  %-13s%s", commands[i].name, commands[i].summary);
    }
    return g_string_free(list, FALSE);
}

/* The bash completion reads the names from this list. */
static char *list_logs(void)
{
    GString *list = g_string_new("Logs:");
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (!service_has(service, SERVICE_KEEPS_NO_LOG))
            g_string_append_printf(list, LOG_ROW, service_name(service),
                                   service_info(service)->role);
    g_string_append_printf(list, LOG_ROW, "steps", "slurmd's lines, and those of each job step");
    g_string_append_printf(list, LOG_ROW, LOGS_SUPERVISOR,
                           "what s6 says, where systemd does not run it");
    g_string_append_printf(list, LOG_ROW, LOGS_HOOKS,
                           "what the site's own scripts print on a node");
    g_string_append_printf(list, LOG_ROW, LOGS_SCHEDULED_TASKS,
                           "the head's nightly work on storage");
    return g_string_free(list, FALSE);
}

int cli_help(const char *name)
{
    g_autofree char *file = g_strdup_printf("help/%s.txt", name);
    g_autofree char *command_list = list_commands();
    g_autofree char *log_list = list_logs();
    g_autofree char *text = share_fill(file, WORDS("COMMANDS", command_list, "LOGS", log_list));
    fputs(text, stdout);
    return CLI_FINE;
}

gboolean cli_asks_for_help(const char *word)
{
    return word && g_strv_contains(WORDS("--help", "-h", "help"), word);
}

int cli_usage(const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, READER_ENDING("tarn: %s\n", "See 'tarn %s%s--help'.\n", ""), message, name,
            *name ? " " : "");
    return CLI_USAGE;
}

int cli_other_verb(const char *name, const char *verb, const char *verbs)
{
    if (cli_asks_for_help(verb))
        return cli_help(name);
    return cli_usage(name, "'%s' needs one of: %s", name, verbs);
}
