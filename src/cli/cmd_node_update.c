/* `tarn node update` queues nodes for an update of their packages, shows how far that has come, and
 * calls it off. */
#include "admin/node_admin.h"
#include "admin/update_queue.h"
#include "admin/update_worker.h"
#include "cli/cli.h"
#include "cli/node_commands.h"
#include "feature/updates/system_update.h"
#include "feature/updates/update_record.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/table.h"
#include "lib/site/section_packages.h"

#include <stdio.h>

typedef struct {
    gboolean when_idle;
    gboolean dry_run;
    gboolean install_driver;
    char *driver;
    gboolean status;
    gboolean json;
    gboolean cancel;
} Flags;

static void print_update(const NodeUpdate *update, int width)
{
    guint64 age = MAX(clock_now() - update->since, 1);
    g_autofree char *time =
        duration_format(age < DURATION_MINUTE ? age : age - age % DURATION_MINUTE);
    printf("%-*s %-11s %s\n", width, update->name, update_record_step_name(update->step), time);
    for (const char *const *note = words_of(update->notes); *note; note++)
        printf("    %s\n", *note);
    if (*update->failure)
        printf("    %s\n", update->failure);
}

static gboolean show_status(const Instance *instance, gboolean json, GError **error)
{
    g_autoptr(GPtrArray) updates = update_record_load(instance);
    g_autoptr(json_t) rows = update_record_to_json(updates);
    int width = table_column_width(rows, "name", 20);
    if (json)
        cli_print_json(rows);
    else if (updates->len)
        printf("%-*s %-11s %s\n", width, "NAME", "STEP", "FOR");
    else
        puts("No update has been asked for.");
    const NodeUpdate *failed = NULL;
    for (guint i = 0; i < updates->len; i++) {
        const NodeUpdate *update = updates->pdata[i];
        if (!json)
            print_update(update, width);
        if (update->step == UPDATE_FAILED)
            failed = update;
    }
    if (failed)
        return error_fail(error,
                          "the update stopped at %s. Fix the cause and update it again, or let it "
                          "take jobs as it is with 'tarn node resume %s'",
                          failed->name, failed->name);
    return TRUE;
}

static gboolean cancel(const Instance *instance, const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) busy = words_new();
    if (!update_queue_cancel(instance, names, busy, error))
        return FALSE;
    g_autoptr(GPtrArray) none = words_new();
    node_commands_audit(instance, "node update", names ? names : none, "called off", NULL);
    puts("The updates that had not begun are called off.");
    for (const char *const *name = words_of(busy); *name; name++)
        printf("%s has begun to change its packages, and goes on to the end.\n", *name);
    update_worker_start(instance);
    return TRUE;
}

static GPtrArray *read_driver(const Flags *flags, GError **error)
{
    g_autoptr(GPtrArray) driver = words_split(flags->driver, ", ");
    gboolean is_valid = !flags->driver || driver->len;
    for (const char *const *name = words_of(driver); *name; name++)
        is_valid = is_valid && section_packages_is_name(*name);
    if (!is_valid) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_USAGE,
                    "--driver takes the names of packages, with commas between them");
        return NULL;
    }
    if (!driver->len && flags->install_driver)
        words_add(driver, SYSTEM_UPDATE_ANY_DRIVER);
    return g_steal_pointer(&driver);
}

static gboolean check_nodes(const Instance *instance, const Site *site, const GPtrArray *names,
                            const Flags *flags, GError **error)
{
    const char *head = instance->machine->name;
    if (words_contain(names, head) && !site_find_node(site, head))
        return error_fail(error, "%s runs no jobs, so update it with apt", head);
    if (!node_admin_check_nodes(instance->machine, site, names, error))
        return FALSE;
    if (flags->when_idle)
        return TRUE;
    return node_admin_check_idle(instance, site, names, "--when-idle waits for them", error);
}

static gboolean begin(const Instance *instance, const Site *site, const GPtrArray *names,
                      const Flags *flags, GError **error)
{
    g_autoptr(GPtrArray) driver = read_driver(flags, error);
    if (!driver)
        return FALSE;
    if (!check_nodes(instance, site, names, flags, error))
        return FALSE;
    g_autoptr(GPtrArray) lines = words_new();
    gboolean is_possible = update_queue_plan(instance, site, names, driver, lines, error);
    cli_print_lines(lines);
    if (!is_possible)
        return FALSE;
    g_autofree char *list = hostlist_compress(names);
    if (flags->dry_run) {
        printf("%s would be updated%s. Nothing was changed.\n", list,
               names->len > 1 ? ", one at a time" : "");
        return TRUE;
    }
    g_autofree char *packages = words_join(driver, " ");
    g_autofree char *detail = g_strconcat(driver->len ? "driver " : "", packages, NULL);
    if (!node_commands_audit(instance, "node update", names, detail, error))
        return FALSE;
    if (!update_queue_add(instance, site, names, driver, error))
        return FALSE;
    update_worker_start(instance);
    printf("%s will be updated%s when its jobs have ended.\n"
           "'tarn node update --status' shows the progress, and --cancel calls it off.\n",
           list, names->len > 1 ? ", one at a time, each" : "");
    return TRUE;
}

static gboolean perform(const char *const *lists, const Flags *flags, GError **error)
{
    g_autoptr(Instance) instance = cli_administer(
        CLI_NEEDS_SHARED | CLI_NEEDS_HEAD | (flags->status ? 0 : CLI_NEEDS_UP), error);
    if (!instance)
        return FALSE;
    if (flags->status)
        return show_status(instance, flags->json, error);
    if (!*lists)
        return cancel(instance, NULL, error);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    g_autoptr(GPtrArray) names = node_commands_choose(instance, site, lists, error);
    if (!names)
        return FALSE;
    if (flags->cancel)
        return cancel(instance, names, error);
    return begin(instance, site, names, flags, error);
}

/* Returns what is wrong with the combination of FLAGS and LISTS, or NULL. */
static const char *find_misuse(const Flags *flags, const char *const *lists)
{
    gboolean begins = flags->when_idle || flags->dry_run || flags->install_driver || flags->driver;
    if (flags->status && (begins || flags->cancel || *lists))
        return "--status takes only --json";
    if (flags->json && !flags->status)
        return "--json goes with --status";
    if (flags->cancel && begins)
        return "--cancel takes only the names of nodes";
    if (!flags->status && !flags->cancel && !*lists)
        return "name the nodes to update, or write 'all'";
    return NULL;
}

int cmd_node_update(char **argv)
{
    static Flags flags;
    const GOptionEntry options[] = {
        {.long_name = "when-idle", .arg_data = &flags.when_idle},
        {.long_name = "dry-run", .arg_data = &flags.dry_run},
        {.long_name = "install-driver", .arg_data = &flags.install_driver},
        {.long_name = "driver", .arg = G_OPTION_ARG_FILENAME, .arg_data = &flags.driver},
        {.long_name = "status", .arg_data = &flags.status},
        {.long_name = "json", .arg_data = &flags.json},
        {.long_name = "cancel", .arg_data = &flags.cancel},
        {0},
    };
    const char *const *lists = cli_parse(&(CliSpec){"node", options, 0, G_MAXUINT, FALSE}, argv);
    const char *misuse = find_misuse(&flags, lists);
    if (misuse)
        return cli_usage("node", "%s", misuse);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    if (!perform(lists, &flags, &error))
        return cli_fail(error);
    return CLI_FINE;
}
