/* `tarn quota` shows and sets the limits on storage, and measures directories. */
#include "cli/accountd_command.h"
#include "cluster/storage_status.h"
#include "feature/scheduled_tasks/scheduled_tasks.h"
#include "feature/storage/disk_usage.h"
#include "feature/storage/scan.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#include <stdio.h>

#define ROWS_SHOWN 20
#define OLD_SECONDS 60

static json_t *describe_tally(const Tally *tally)
{
    return json_pack("{sI sI sI sI}", "bytes", (json_int_t)tally->bytes, "files",
                     (json_int_t)tally->files, "directories", (json_int_t)tally->directories,
                     "allocated", (json_int_t)tally->allocated);
}

static void add_scan_row(json_t *rows, const Tally *tally, const char *name)
{
    g_autofree char *size = size_round(tally->bytes);
    g_autofree char *allocated = size_round(tally->allocated);
    json_array_append_new(rows, json_pack("{ss ss sI ss}", "size", size, "on_disk", allocated,
                                          "files", (json_int_t)tally->files, "name", name));
}

static void print_scan(const Scan *scan, const char *directory, gboolean as_json)
{
    g_autoptr(json_t) rows = json_array();
    guint others = 0;
    for (guint i = 0; i < scan->parts->len; i++) {
        const ScanPart *part = scan->parts->pdata[i];
        g_autofree char *name = text_show(part->name);
        if (!part->tally.files && !part->tally.directories)
            continue;
        json_t *entry = as_json ? describe_tally(&part->tally) : NULL;
        json_object_set_new(entry, "name", json_string(name));
        if (as_json)
            json_array_append_new(rows, entry);
        else if (json_array_size(rows) < ROWS_SHOWN)
            add_scan_row(rows, &part->tally, *name ? name : "(smaller files here)");
        else
            others++;
    }
    g_autofree char *shown = text_show(directory);
    g_autoptr(json_t) report = describe_tally(&scan->total);
    json_object_update_new(report, json_pack("{ss sI sO}", "path", shown, "unreadable",
                                             (json_int_t)scan->total.unreadable, "entries", rows));
    if (as_json) {
        cli_print_json(report);
        return;
    }
    g_autofree char *total = others
                                 ? g_strdup_printf("in all, with %u more that --json lists", others)
                                 : g_strdup("in all");
    add_scan_row(rows, &scan->total, total);
    accountd_command_print_table(rows, "size on_disk files name");
}

static int scan_directory(char **argv)
{
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &as_json}, {0}};
    const char *given = cli_parse(&(CliSpec){"quota", options, 0, 1, FALSE}, argv)[0];
    const char *directory = given ? given : ".";
    g_autoptr(GError) error = NULL;
    files_autoclose int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        walk_fail(&error, "read the directory", directory);
        return cli_fail(error);
    }
    g_autoptr(GPtrArray) parts = scan_parts_new();
    Scan scan = {.parts = parts};
    scan_tree(fd, &scan);
    print_scan(&scan, directory, as_json);
    if (!scan.total.unreadable)
        return CLI_FINE;
    error_fail(&error, "%" G_GUINT64_FORMAT " of its entries cannot be read, and are not counted",
               scan.total.unreadable);
    return cli_fail(error);
}

static char *describe_state(const json_t *row)
{
    gboolean holds_bytes = object_flag(row, "bytes_enforced");
    gboolean holds_files = object_flag(row, "files_enforced");
    g_autoptr(GPtrArray) parts = words_new();
    gint64 percent = object_number(row, "percent");
    if (percent >= DISK_USAGE_WARNING_PERCENT)
        words_add(parts, "%s", percent >= 100 ? "FULL" : "NEARLY FULL");
    if (holds_bytes && !holds_files && object_number(row, "file_limit"))
        words_add(parts, "files are " STATUS_MEASURED);
    else if (object_number(row, "byte_limit") || object_number(row, "file_limit"))
        words_add(parts, "%s", holds_bytes || holds_files ? STATUS_ENFORCED : STATUS_MEASURED);
    g_autofree char *then = datetime_format(object_number(row, "measured"));
    if (clock_now() - object_number(row, "measured") > OLD_SECONDS)
        words_add(parts, "as of %s", then);
    if (!object_flag(row, "complete"))
        words_add(parts, READER_ENDING("at least", "; 'tarn quota scan' counts it all", ""));
    return words_join(parts, "; ");
}

static void print_usage(const json_t *rows)
{
    g_autoptr(json_t) table = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        gint64 bytes = object_number(row, "byte_limit");
        gint64 files = object_number(row, "file_limit");
        g_autofree char *used = size_round(object_number(row, "bytes"));
        g_autofree char *limit = size_round(bytes);
        g_autofree char *state = describe_state(row);
        json_array_append_new(
            table,
            json_pack("{ss ss ss sI so so ss}", "directory", object_text(row, "path"), "used", used,
                      "quota", bytes ? limit : "none", "files",
                      (json_int_t)object_number(row, "files"), "limit",
                      files ? json_integer(files) : json_string("none"), "use",
                      bytes || files ? json_sprintf("%d%%", (int)object_number(row, "percent"))
                                     : json_null(),
                      "state", state));
    }
    accountd_command_print_table(table, "directory used quota files limit use state");
}

static int show(char **argv)
{
    gboolean as_json = FALSE;
    gboolean all = FALSE;
    const GOptionEntry options[] = {
        {.long_name = "json", .arg_data = &as_json}, {.long_name = "all", .arg_data = &all}, {0}};
    const char *user = cli_parse(&(CliSpec){"quota", options, 0, 1, FALSE}, argv)[0];
    if (user && !text_is_line(user, G_MAXUINT8))
        return cli_usage("quota", "that is no user's name");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_shared(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(json_t) reply =
        rpc_storaged(instance, "quota", json_pack("{ss* sb}", "user", user, "all", all), &error);
    if (!reply)
        return cli_fail(error);
    const json_t *rows = json_object_get(reply, "rows");
    if (as_json)
        cli_print_json(rows);
    else
        print_usage(rows);
    return CLI_FINE;
}

int cmd_quota(char **argv)
{
    static const AccountdCommand verbs[] = {
        {.verb = "quota set",
         .arguments = {{.key = "area"}, {.key = "holder"}},
         .options = {{.name = "size", .type = ACCOUNTD_TEXT},
                     {.name = "files", .type = ACCOUNTD_TEXT}}},
        {0},
    };
    char **rest = cli_skip_common_options(argv + 1);
    if (g_strcmp0(*rest, "scan") == 0)
        return scan_directory(rest);
    if (g_strcmp0(*rest, "set") == 0)
        return accountd_command_run(verbs, argv);
    if (g_strcmp0(*rest, "update") != 0)
        return show(argv);
    cli_parse(&(CliSpec){.name = "quota"}, rest);
    return cli_run_task(TASK_REPAIR, 0);
}
