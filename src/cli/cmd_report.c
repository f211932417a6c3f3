/* `tarn report` writes the report on a cluster's use as a page, as JSON or as CSV. */
#include "cli/cli.h"
#include "feature/report/report.h"
#include "feature/report/report_mail.h"
#include "feature/usage/charging.h"
#include "feature/usage/usage_report.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"

#include <stdio.h>
#include <sys/mman.h>

typedef struct {
    gboolean as_json, as_csv, mails;
    char *project, *from, *until, *out;
} ReportOptions;

static void report_options_clear(ReportOptions *options)
{
    g_free(options->project);
    g_free(options->from);
    g_free(options->until);
    g_free(options->out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportOptions, report_options_clear)

static int mail_reports(void)
{
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_administer(CLI_NEEDS_SHARED | CLI_NEEDS_HEAD, &error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(Site) site = instance_load_site(instance, &error);
    if (!site)
        return cli_fail(error);
    if (report_mail_is_wanted(site))
        return cli_run_task(TASK_REPORT, 0);
    error_set(&error, "nobody gets a monthly report; set 'reports.mail_to' or "
                      "'reports.mail_leaders' in the site file");
    return cli_fail(error);
}

/* A rehearsal's head works out the figures, and the file is written here. Returns FALSE if commands
 * do not go to a rehearsal. */
static gboolean ask_rehearsal(const ReportOptions *options, json_t **report, int *status)
{
    g_autoptr(GPtrArray) argv = words_split("report --json", " ");
    if (options->project)
        words_add(argv, "--project=%s", options->project);
    if (options->from)
        words_add(argv, "--from=%s", options->from);
    if (options->until)
        words_add(argv, "--until=%s", options->until);
    files_autoclose int answer = memfd_create("report", MFD_CLOEXEC);
    if (!cli_ask_rehearsal_into(answer, words_of(argv), status))
        return FALSE;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", answer);
    *report = json_load_file(path, 0, NULL);
    return TRUE;
}

static json_t *build(const ReportRequest *request, GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance)
        return NULL;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_autoptr(GError) staleness = NULL;
    charging_request_update(instance, &staleness);
    json_t *report = report_build(instance, site, request, staleness, error);
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        fprintf(stderr, "note: %s\n", json_string_value(json_array_get(notes, i)));
    return report;
}

static char *render(const ReportOptions *options, const json_t *report)
{
    if (options->as_csv)
        return report_csv(report);
    if (!options->as_json)
        return report_page(report);
    g_autofree char *text = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    return g_strconcat(text, "\n", NULL);
}

/* PATH is written in place, since it may be a link or a device. */
static gboolean write_out(const char *path, const char *text, GError **error)
{
    if (!path || g_str_equal(path, "-")) {
        if (fputs(text, stdout) == EOF || fflush(stdout) == EOF)
            return error_errno(error, "cannot write the report");
        return TRUE;
    }
    FILE *file = fopen(path, "we");
    if (!file)
        return error_errno(error, "cannot write %s", path);
    gboolean is_written = fputs(text, file) != EOF;
    if (fclose(file) == EOF || !is_written)
        return error_errno(error, "cannot write %s", path);
    return TRUE;
}

/* Settles the format. Returns what is wrong with OPTIONS, or NULL. */
static const char *choose_format(ReportOptions *options)
{
    if (options->as_json && options->as_csv)
        return "give --json or --csv, not both";
    if (options->out && !*options->out)
        return "--out needs the name of a file";
    if (options->as_json || options->as_csv)
        return NULL;
    if (!options->out)
        return "give --out FILE.html, or --json or --csv";
    if (text_matches(options->out, "(?i)\\.pdf\\z"))
        return "the report is a web page; give --out FILE.html, and print that to a PDF from a "
               "browser";
    options->as_json = text_matches(options->out, "(?i)\\.json\\z");
    options->as_csv = text_matches(options->out, "(?i)\\.csv\\z");
    return NULL;
}

static int write_report(const ReportOptions *options)
{
    g_autoptr(GError) error = NULL;
    ReportRequest request = {.project = options->project};
    if (!usage_report_read_days(options->from, options->until, &request.days, &error))
        return cli_fail(error);
    if (request.days.end <= request.days.start)
        return cli_usage("report",
                         READER_TEXT("--from is after the last day; give it with its year",
                                     "the first day is after the last; give it with its year"));
    if (request.days.start > clock_now())
        return cli_usage("report",
                         READER_ENDING("these days are yet to come; ", "give an earlier --from",
                                       "choose an earlier first day"));
    g_autoptr(json_t) report = NULL;
    int status = CLI_FINE;
    if (!ask_rehearsal(options, &report, &status))
        report = build(&request, &error);
    if (!report)
        return error ? cli_fail(error) : MAX(status, CLI_FAILED);
    g_autofree char *text = render(options, report);
    if (!write_out(options->out, text, &error))
        return cli_fail(error);
    return CLI_FINE;
}

int cmd_report(char **argv)
{
    g_auto(ReportOptions) given = {0};
    const GOptionEntry options[] = {
        {.long_name = "json", .arg_data = &given.as_json},
        {.long_name = "csv", .arg_data = &given.as_csv},
        {.long_name = "mail", .arg_data = &given.mails},
        {.long_name = "project", .arg = G_OPTION_ARG_STRING, .arg_data = &given.project},
        {.long_name = "from", .arg = G_OPTION_ARG_STRING, .arg_data = &given.from},
        {.long_name = "until", .arg = G_OPTION_ARG_STRING, .arg_data = &given.until},
        {.long_name = "out", .arg = G_OPTION_ARG_FILENAME, .arg_data = &given.out},
        {0},
    };
    cli_parse(&(CliSpec){.name = "report", .options = options}, argv);
    gboolean has_others =
        given.as_json || given.as_csv || given.project || given.from || given.until || given.out;
    if (given.mails)
        return has_others ? cli_usage("report", "--mail takes no other option") : mail_reports();
    if (given.project && !*given.project)
        return cli_usage("report", "--project needs the name of a project");
    const char *fault = choose_format(&given);
    if (fault)
        return cli_usage("report", "%s", fault);
    return write_report(&given);
}
