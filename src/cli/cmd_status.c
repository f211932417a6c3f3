/* `tarn status` shows the cluster's services, nodes, jobs and limits. */
#include "cluster/status.h"

#include "cli/cli.h"
#include "feature/gpus/gpu_outages.h"
#include "lib/base/json_objects.h"
#include "lib/base/size.h"
#include "lib/base/table.h"
#include "lib/base/words.h"

#include <stdio.h>

static const char *stand_in_label(const json_t *nodes, const char *part)
{
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(nodes, "stand_ins"), i, item)
        if (g_str_equal(json_string_value(item), part))
            return " (stand-in)";
    return "";
}

static void print_nodes(const json_t *nodes, int width)
{
    g_autofree char *memory = size_format(object_number(nodes, "memory"));
    guint cores = object_number(nodes, "cores");
    const char *gpus = object_text(nodes, "gpu_summary");
    printf("  %-*s %-10s %s%s, %u core%s, %s", width, object_text(nodes, "names"),
           object_text(nodes, "state"), object_text(nodes, "architecture"),
           stand_in_label(nodes, "architecture"), cores, words_plural(cores), memory);
    if (*gpus)
        printf(", %s%s", gpus, stand_in_label(nodes, "gpus"));
    printf("%s%s\n", *object_text(nodes, "reason") ? "; " : "", object_text(nodes, "reason"));
}

static void print_report(const json_t *report)
{
    size_t i = 0;
    json_t *item = NULL;
    printf("Cluster %s (%s) is %s.\n", object_text(report, "name"), object_text(report, "way"),
           object_text(report, "state"));
    if (g_str_equal(object_text(report, "state"), "down")) {
        puts("Start it with 'tarn up'.");
        return;
    }
    puts("\nServices");
    json_array_foreach (json_object_get(report, "services"), i, item)
        printf("  %-20s %s\n", object_text(item, "name"), object_text(item, "state"));
    const json_t *jobs = json_object_get(report, "jobs");
    if (json_is_object(jobs)) {
        puts("\nNodes");
        int width = MIN(table_column_width(json_object_get(report, "nodes"), "names", 20), 48);
        json_array_foreach (json_object_get(report, "nodes"), i, item)
            print_nodes(item, width);
        json_array_foreach (json_object_get(report, "gpus_out"), i, item) {
            g_autofree char *clause = gpu_outages_explain(item);
            printf("  %s\n", clause);
        }
        printf("\nJobs\n  %u running, %u pending\n", (guint)object_number(jobs, "running"),
               (guint)object_number(jobs, "pending"));
    }
    puts("\nLimits");
    json_array_foreach (json_object_get(report, "limits"), i, item)
        printf("  %-20s %s%s%s\n", object_text(item, "name"), object_text(item, "state"),
               *object_text(item, "detail") ? ": " : "", object_text(item, "detail"));
    json_array_foreach (json_object_get(report, "notes"), i, item)
        printf("%snote: %s\n", i ? "" : "\n", json_string_value(item));
}

static json_t *load_report(GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance)
        return NULL;
    return status_report(instance, error);
}

int cmd_status(char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &json}, {0}};
    cli_parse(&(CliSpec){.name = "status", .options = options}, argv);
    int status = CLI_FINE;
    if (cli_ask_rehearsal(NULL, WORDS("status", json ? "--json" : NULL), &status))
        return status;

    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = load_report(&error);
    if (!report) {
        g_autoptr(json_t) nothing =
            json_pack("{ss s[s]}", "state", "down", "notes", error->message);
        if (json && nothing)
            cli_print_json(nothing);
        return cli_fail(error);
    }
    if (json)
        cli_print_json(report);
    else
        print_report(report);
    return g_str_equal(object_text(report, "state"), "up") ? CLI_FINE : CLI_FAILED;
}
