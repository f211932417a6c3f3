/* `tarn usage` reports GPU hours and core hours by project, user and month. */
#include "cli/accountd_command.h"
#include "feature/usage/usage_report.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"

#include <stdio.h>

static void print_rates(json_t *rates)
{
    if (json_object_size(rates))
        puts("\nAn hour on a GPU, for jobs that start now:");
    const char *type = NULL;
    json_t *rate = NULL;
    json_object_foreach (rates, type, rate) {
        printf("  %s counts as %g", type, json_number_value(json_object_get(rate, "weight")));
        if (*object_text(rate, "currency"))
            printf(" and costs %.13g %s", json_number_value(json_object_get(rate, "price")),
                   object_text(rate, "currency"));
        putchar('\n');
    }
}

static void print_report(const json_t *report)
{
    ReportColumns shown = usage_report_columns(report);
    g_autofree char *columns = g_strconcat(
        "project user month jobs gpu_hours ", shown.has_weights ? "weighted_gpu_hours " : "",
        shown.has_costs ? "cost currency " : "", "gpu_busy_percent core_hours name", NULL);
    accountd_command_print_table(json_object_get(report, "rows"), columns);
    if (json_array_size(json_object_get(report, "budgets"))) {
        printf("\nBudgets, in %sGPU hours:\n", shown.has_weights ? "weighted " : "");
        accountd_command_print_table(json_object_get(report, "budgets"),
                                     "project gpu_hours used left from until");
    }
    print_rates(json_object_get(report, "gpu_rates"));
    const char *partition = NULL;
    json_t *rate = NULL;
    json_object_foreach (json_object_get(report, "shared_gpu_rates"), partition, rate)
        printf("\nIn %s, an hour on a shared GPU counts as 1/%.0f of a GPU hour, for jobs that "
               "start now.\n",
               partition, 1 / json_real_value(rate));
}

int cmd_usage(char **argv)
{
    gboolean as_json = FALSE;
    gboolean as_csv = FALSE;
    g_autofree char *project = NULL;
    g_autofree char *user = NULL;
    g_autofree char *from = NULL;
    g_autofree char *until = NULL;
    const GOptionEntry options[] = {
        {.long_name = "json", .arg_data = &as_json},
        {.long_name = "csv", .arg_data = &as_csv},
        {.long_name = "project", .arg = G_OPTION_ARG_STRING, .arg_data = &project},
        {.long_name = "user", .arg = G_OPTION_ARG_STRING, .arg_data = &user},
        {.long_name = "from", .arg = G_OPTION_ARG_STRING, .arg_data = &from},
        {.long_name = "until", .arg = G_OPTION_ARG_STRING, .arg_data = &until},
        {0},
    };
    cli_parse(&(CliSpec){.name = "usage", .options = options}, argv);
    if (as_json && as_csv)
        return cli_usage("usage", "give --json or --csv, not both");
    g_autoptr(GError) error = NULL;
    ReportQuery query = {.project = project, .user = user};
    if (!usage_report_read_days(from, until, &query.days, &error))
        return cli_fail(error);
    if (query.days.end <= query.days.start)
        return cli_usage("usage",
                         READER_TEXT("--from is after the last day; give it with its year",
                                     "the first day is after the last; give it with its year"));
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(Instance) instance = cli_open_instance(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(Site) site = instance_load_site(instance, &error);
    if (!site)
        return cli_fail(error);
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(json_t) report = usage_report_build(instance, site, &query, notes, &error);
    if (!report)
        return cli_fail(error);
    for (const char *const *note = words_of(notes); *note; note++)
        fprintf(stderr, "note: %s\n", *note);
    g_autofree char *csv = as_csv ? usage_report_csv(report) : NULL;
    if (csv)
        fputs(csv, stdout);
    else if (as_json)
        cli_print_json(report);
    else
        print_report(report);
    return CLI_FINE;
}
