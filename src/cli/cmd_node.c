/* `tarn node` invites, lists, drains, resumes, reboots and removes machines. */
#include "admin/invitation.h"
#include "admin/node_admin.h"
#include "admin/node_test.h"
#include "admin/reboot_queue.h"
#include "admin/update_queue.h"
#include "cli/cli.h"
#include "cli/node_commands.h"
#include "cli/node_gpu_command.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/table.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"

#include <stdio.h>

#define EXPIRY_MAX (30 * DURATION_DAY)
#define INVITATIONS_MAX 1000

typedef struct {
    Instance *instance;
    Site *site;
    GPtrArray *names;
    char *list; /* the names, as a host list */
    GPtrArray *notes;
} NodeContext;

static gboolean json;
static gboolean dry_run;
static gboolean when_idle;
static char *reason;
static char *expires;

static gboolean read_expiry(guint64 *seconds, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *seconds = DURATION_HOUR;
    if (!expires ||
        (duration_parse(expires, seconds, &cause) && *seconds && *seconds <= EXPIRY_MAX))
        return TRUE;
    g_set_error(error, TARN_ERROR, TARN_ERROR_USAGE,
                "--expires: '%s' %s; write a time of up to 30d, like 2h", expires,
                cause ? cause->message : "is out of range");
    return FALSE;
}

static gboolean invite(const NodeContext *context, GError **error)
{
    guint64 seconds = 0;
    if (!read_expiry(&seconds, error))
        return FALSE;
    if (context->names->len > INVITATIONS_MAX ||
        words_contain(context->names, context->instance->machine->name))
        return error_fail(error, "name up to %d machines, without the head", INVITATIONS_MAX);
    gint64 end = clock_now() + (gint64)seconds;
    g_autoptr(json_t) made = json_array();
    for (guint i = 0; i < MAX(context->names->len, 1); i++) {
        const char *name = context->names->pdata[i];
        g_autofree char *text = invitation_make(context->instance, name, end, error);
        if (!text)
            return FALSE;
        /* echo is built into the shell, so the secret is in no process's arguments. */
        g_autofree char *line =
            g_strdup_printf("echo %s | %starn join", text, g_getenv("SUDO_USER") ? "sudo " : "");
        json_array_append_new(made, json_pack("{ss? ss ss sI}", "name", name, "invitation", text,
                                              "line", line, "expires", (json_int_t)end));
        if (!json && context->names->len > 1)
            printf("# on %s\n", name);
        if (!json)
            puts(line);
    }
    g_autofree char *length = duration_format(seconds);
    fflush(stdout);
    if (json)
        cli_print_json(made);
    else
        fprintf(stderr,
                "Paste this on the new machine within %s. It works once; until then, keep it "
                "secret.\nAdd --dry-run at its end to see first what it would do.\n",
                length);
    return TRUE;
}

static gboolean list(const NodeContext *context, GError **error)
{
    g_autoptr(json_t) rows = node_admin_list(context->instance, context->site, error);
    if (!rows)
        return FALSE;
    if (json) {
        cli_print_json(rows);
        return TRUE;
    }
    int width = table_column_width(rows, "name", 20);
    printf("%-*s %-10s %-15s %-11s %s\n", width, "NAME", "ROLE", "ADDRESS", "STATE", "REASON");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *line = g_strdup_printf(
            "%-*s %-10s %-15s %-11s %s", width, object_text(row, "name"), object_text(row, "role"),
            object_text(row, "address"), object_text(row, "state"), object_text(row, "remarks"));
        puts(g_strchomp(line));
    }
    return TRUE;
}

static gboolean check_nodes(const NodeContext *context, GError **error)
{
    return node_admin_check_nodes(context->instance->machine, context->site, context->names, error);
}

static gboolean drain(const NodeContext *context, GError **error)
{
    if (!check_nodes(context, error))
        return FALSE;
    if (!node_admin_drain(context->instance, context->names,
                          reason ? reason : "drained by the administrator", error))
        return FALSE;
    printf("%s will start no more jobs; those that run go on. 'tarn node resume' undoes this.\n",
           context->list);
    return TRUE;
}

static gboolean resume(const NodeContext *context, GError **error)
{
    if (!check_nodes(context, error))
        return FALSE;
    if (!update_queue_release(context->instance, context->names, error))
        return FALSE;
    if (!reboot_queue_cancel(context->instance, context->names, error))
        return FALSE;
    if (!node_admin_resume(context->instance, context->names, error))
        return FALSE;
    printf("%s can take jobs.\n", context->list);
    return TRUE;
}

static gboolean reboot(const NodeContext *context, GError **error)
{
    if (!check_nodes(context, error))
        return FALSE;
    if (!when_idle && !node_admin_check_idle(context->instance, context->site, context->names,
                                             "--when-idle waits for them", error))
        return FALSE;
    if (!dry_run) {
        if (!reboot_queue_add(context->instance, context->names, error))
            return FALSE;
        reboot_queue_advance(context->instance, context->notes);
    }
    printf("%s %s reboot%s jobs have ended. 'tarn node resume' calls that off.\n", context->list,
           dry_run ? "would" : "will",
           context->names->len > 1 ? ", one at a time, each when its" : " when its");
    return TRUE;
}

static gboolean test(const NodeContext *context, GError **error)
{
    if (!check_nodes(context, error))
        return FALSE;
    /* A test on this machine must release its node. */
    wait_catch_interrupts();
    g_autoptr(json_t) report = node_test_run(context->instance, context->names);
    g_autofree char *table = node_test_format(report);
    if (json)
        cli_print_json(report);
    else
        fputs(table, stdout);
    fflush(stdout);
    if (node_test_has_failure(report))
        return error_fail(error, "not every idle GPU of %s was shown to work", context->list);
    return TRUE;
}

static gboolean remove_members(const NodeContext *context, GError **error)
{
    if (!node_admin_remove(context->instance, context->site, context->names, dry_run,
                           context->notes, error))
        return FALSE;
    printf("%s %s the cluster. The site file keeps the name, for a later join.\n", context->list,
           dry_run ? "would leave" : "left");
    return TRUE;
}

#define JSON                                                                                       \
    {                                                                                              \
        .long_name = "json", .arg_data = &json                                                     \
    }
#define DRY_RUN                                                                                    \
    {                                                                                              \
        .long_name = "dry-run", .arg_data = &dry_run                                               \
    }
#define HEAD (CLI_NEEDS_HEAD | CLI_NEEDS_UP)

static const struct {
    const char *name;
    gboolean (*run)(const NodeContext *context, GError **error);
    CliNeeds needs; /* 0 if anyone may use the verb */
    guint least, most;
    GOptionEntry options[3];
} verbs[] = {
    {"invite",
     invite,
     HEAD | CLI_NEEDS_SHARED,
     0,
     G_MAXUINT,
     {JSON, {.long_name = "expires", .arg = G_OPTION_ARG_FILENAME, .arg_data = &expires}}},
    {"list", list, 0, 0, 0, {JSON}},
    {"drain",
     drain,
     CLI_NEEDS_UP,
     1,
     G_MAXUINT,
     {{.long_name = "reason", .arg = G_OPTION_ARG_FILENAME, .arg_data = &reason}}},
    {"resume", resume, HEAD | CLI_NEEDS_LOCK, 1, G_MAXUINT, {{0}}},
    {"reboot",
     reboot,
     HEAD | CLI_NEEDS_SHARED | CLI_NEEDS_LOCK,
     1,
     G_MAXUINT,
     {DRY_RUN, {.long_name = "when-idle", .arg_data = &when_idle}}},
    {"test", test, HEAD, 1, G_MAXUINT, {JSON}},
    {"remove", remove_members, HEAD | CLI_NEEDS_SHARED | CLI_NEEDS_LOCK, 1, G_MAXUINT, {DRY_RUN}},
};

static GPtrArray *choose(guint index, const Instance *instance, const Site *site,
                         const char *const *args, GError **error)
{
    if (verbs[index].run == test)
        return node_commands_choose(instance, site, args, error);
    return node_admin_choose(site, args, error);
}

static int perform(guint index, char **argv)
{
    const char *const *args = cli_parse(
        &(CliSpec){"node", verbs[index].options, verbs[index].least, verbs[index].most, FALSE},
        argv);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance =
        verbs[index].needs ? cli_administer(verbs[index].needs, &error) : cli_open_instance(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(Site) site = instance_load_site(instance, &error);
    if (!site)
        return cli_fail(error);
    g_autoptr(GPtrArray) names = choose(index, instance, site, args, &error);
    if (!names)
        return cli_fail(error);
    g_autofree char *hosts = hostlist_compress(names);
    g_autoptr(GPtrArray) notes = words_new();
    if (!verbs[index].run(&(NodeContext){instance, site, names, hosts, notes}, &error))
        return cli_fail(error);
    cli_print_notes(notes);
    return CLI_FINE;
}

int cmd_node(char **argv)
{
    argv = cli_skip_common_options(argv + 1);
    const char *verb = *argv ? *argv : "";
    if (g_str_equal(verb, "exec"))
        return cmd_node_exec(argv);
    if (g_str_equal(verb, "update"))
        return cmd_node_update(argv);
    if (g_str_equal(verb, "gpu"))
        return node_gpu_command(argv);
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(verb, verbs[i].name))
            return perform(i, argv);
    return cli_other_verb("node", verb,
                          "invite, list, drain, resume, reboot, exec, update, test, gpu, remove");
}
