#include "cli/node_gpu_command.h"

#include "admin/gpu_admin.h"
#include "admin/node_admin.h"
#include "cli/cli.h"
#include "cli/node_commands.h"
#include "feature/gpus/disabled_gpus.h"
#include "lib/base/table.h"
#include "lib/base/words.h"

#include <stdio.h>

#define INDEX_MAX 255

static void print_gpus(const json_t *rows)
{
    int node_width = table_column_width(rows, "node", 20);
    int type_width = table_column_width(rows, "type", 12);
    printf("%-*s %-5s %-*s %-13s %-15s %s\n", node_width, "NODE", "INDEX", type_width, "TYPE",
           "SLOT", "STATE", "REASON");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *line = g_strdup_printf(
            "%-*s %-5u %-*s %-13s %-15s %s", node_width, object_text(row, "node"),
            (guint)object_number(row, "index"), type_width, object_text(row, "type"),
            object_text(row, "bus_id"), object_text(row, "state"), object_text(row, "reason"));
        puts(g_strchomp(line));
    }
}

static GPtrArray *choose_nodes(const Instance *instance, const char *const *lists, GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    if (!*lists)
        return words_new();
    g_autoptr(GPtrArray) names = node_commands_choose(instance, site, lists, error);
    if (!names || !node_admin_check_nodes(instance->machine, site, names, error))
        return NULL;
    return g_steal_pointer(&names);
}

static int list(char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &json}, {0}};
    const char *const *args = cli_parse(&(CliSpec){"node", options, 0, G_MAXUINT, FALSE}, argv);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_shared(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(GPtrArray) names = choose_nodes(instance, args, &error);
    if (!names)
        return cli_fail(error);
    g_autoptr(json_t) rows = gpu_admin_list(instance->machine, names);
    if (json)
        cli_print_json(rows);
    else
        print_gpus(rows);
    return CLI_FINE;
}

static int set(const char *const *args, const char *reason)
{
    guint64 index = 0;
    if (!g_ascii_string_to_unsigned(args[1], 10, 0, INDEX_MAX, &index, NULL))
        return cli_usage("node", "INDEX must be a GPU's number, as 'tarn node gpu list' shows it");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance =
        cli_administer(CLI_NEEDS_SHARED | CLI_NEEDS_HEAD | CLI_NEEDS_UP | CLI_NEEDS_LOCK, &error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(GPtrArray) names = choose_nodes(instance, WORDS(args[0]), &error);
    if (!names)
        return cli_fail(error);
    if (names->len != 1 || g_str_equal(args[0], "all"))
        return cli_usage("node", "name one node");
    g_autoptr(GPtrArray) said = words_new();
    if (!gpu_admin_set(instance, names->pdata[0], index, reason, said, &error))
        return cli_fail(error);
    cli_print_lines(said);
    return CLI_FINE;
}

static int disable(char **argv)
{
    g_autofree char *reason = NULL;
    const GOptionEntry options[] = {
        {.long_name = "reason", .arg = G_OPTION_ARG_FILENAME, .arg_data = &reason}, {0}};
    const char *const *args = cli_parse(&(CliSpec){"node", options, 2, 2, FALSE}, argv);
    return set(args, reason ? reason : DISABLED_GPUS_NO_REASON);
}

int node_gpu_command(char **argv)
{
    argv = cli_skip_common_options(argv + 1);
    const char *verb = *argv ? *argv : "";
    if (g_str_equal(verb, "list"))
        return list(argv);
    if (g_str_equal(verb, "disable"))
        return disable(argv);
    if (g_str_equal(verb, "enable"))
        return set(cli_parse(&(CliSpec){"node", NULL, 2, 2, FALSE}, argv), NULL);
    return cli_other_verb("node", verb, "gpu list, gpu disable, gpu enable");
}
