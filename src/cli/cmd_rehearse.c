/* `tarn rehearse` starts, enters and stops a site on emulated machines. */
#include "cli/cli.h"
#include "feature/guide/site_pages.h"
#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/site/hook_scripts.h"
#include "rehearse/guide_copy.h"
#include "rehearse/rehearsal.h"
#include "rehearse/rehearsal_exec.h"

#include <stdio.h>
#include <unistd.h>

static gboolean check_root(GError **error)
{
    if (geteuid() != 0)
        return error_fail(error, "a rehearsal needs root; run this with sudo");
    return TRUE;
}

static char *machine_names(const RehearsalState *rehearsal_state)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < rehearsal_state->machines->len; i++) {
        const RunningMachine *machine = rehearsal_state->machines->pdata[i];
        if (!g_strv_contains(WORDS(REHEARSAL_STATE_SWITCH, REHEARSAL_STATE_OUTSIDE), machine->name))
            g_ptr_array_add(names, machine->name);
    }
    return hostlist_compress(names);
}

static int start(char **argv)
{
    int nodes = 2;
    gboolean fresh = FALSE;
    gboolean online = FALSE;
    const GOptionEntry options[] = {
        {.long_name = "nodes", .arg = G_OPTION_ARG_INT, .arg_data = &nodes},
        {.long_name = "fresh", .arg_data = &fresh},
        {.long_name = "online", .arg_data = &online},
        {0},
    };
    const char *path = cli_parse(&(CliSpec){"rehearse", options, 1, 1, FALSE}, argv)[0];
    if (nodes < 1)
        return cli_usage("rehearse", "--nodes must be at least 1");
    g_autofree char *state = cli_state(TRUE);
    g_autoptr(GError) error = NULL;
    g_autoptr(Site) site = hook_scripts_load_site(path, &error);
    if (!site)
        return cli_fail(error);
    g_autoptr(json_t) pages = site_pages_collect(site, path, &error);
    if (!pages)
        return cli_fail(error);
    if (!check_root(&error))
        return cli_fail(error);
    if (!rehearsal_start(state, site, (RehearsalOptions){nodes, fresh, online}, &error))
        return cli_fail(error);
    g_autoptr(RehearsalState) rehearsal_state = rehearsal_state_open(state, &error);
    if (!rehearsal_state)
        return cli_fail(error);
    if (!guide_copy_deliver(rehearsal_state, site, pages, TRUE, &error))
        return cli_fail(error);
    cli_set_rehearsal_site(path);
    g_autofree char *names = machine_names(rehearsal_state);
    printf("The rehearsal of %s is ready, with the machines %s and the users demo1 and demo2.\n"
           "Its GPUs, and any architecture other than this machine's, are stand-ins.\n"
           "It runs without WireGuard, so traffic between its machines is not encrypted.\n"
           "The machine " REHEARSAL_STATE_OUTSIDE " is a user's own computer.\n%s",
           site->name, names,
           site->portal.is_off ? ""
                               : "'tarn portal url --user demo1' prints a link to its portal.\n");
    if (site->software.recipes->len)
        printf("'tarn software sync' installs the software that the site lists%s.\n",
               online ? "" : ", once you have repeated this command with --online");
    return CLI_FINE;
}

static int exec(char **argv)
{
    g_autofree char *user = NULL;
    g_autofree char *on = NULL;
    const GOptionEntry options[] = {
        {.long_name = "user", .arg = G_OPTION_ARG_FILENAME, .arg_data = &user},
        {.long_name = "on", .arg = G_OPTION_ARG_FILENAME, .arg_data = &on},
        {0},
    };
    const char *const *command =
        cli_parse(&(CliSpec){"rehearse", options, 0, G_MAXUINT, TRUE}, argv);
    g_autofree char *state = cli_state(TRUE);
    g_autoptr(GError) error = NULL;
    if (!check_root(&error))
        return cli_fail(error);
    g_autoptr(RehearsalState) rehearsal_state = rehearsal_state_open(state, &error);
    if (!rehearsal_state)
        return cli_fail(error);
    if (!rehearsal_state->is_ready || !rehearsal_state_find(rehearsal_state, NULL)) {
        error_fail(&error, "no rehearsal is ready in %s; start one with 'tarn rehearse start SITE'",
                   state);
        return cli_fail(error);
    }
    const RunningMachine *machine =
        g_strcmp0(on, REHEARSAL_STATE_SWITCH) ? rehearsal_state_find(rehearsal_state, on) : NULL;
    if (!machine) {
        g_autofree char *names = machine_names(rehearsal_state);
        error_fail(&error,
                   "'%s' is not live in this rehearsal; these are: %s. A machine that was added to "
                   "the site file starts with the next 'tarn rehearse start', after a stop",
                   on, names);
        return cli_fail(error);
    }
    int status =
        rehearsal_exec_run(rehearsal_state, machine, user ? user : "root", command, &error);
    return status < 0 ? cli_fail(error) : status;
}

static int stop(char **argv)
{
    cli_parse(&(CliSpec){.name = "rehearse"}, argv);
    g_autofree char *state = cli_state(TRUE);
    g_autoptr(GError) error = NULL;
    if (!check_root(&error))
        return cli_fail(error);
    if (!rehearsal_stop(state, &error))
        return cli_fail(error);
    printf("No rehearsal runs in %s now.\n", state);
    return CLI_FINE;
}

int cmd_rehearse(char **argv)
{
    argv = cli_skip_common_options(argv + 1);
    const char *verb = *argv ? *argv : "";
    if (g_str_equal(verb, "start"))
        return start(argv);
    if (g_str_equal(verb, "exec"))
        return exec(argv);
    if (g_str_equal(verb, "stop"))
        return stop(argv);
    /* `tarn rehearse exec` runs this verb inside the emulated machine. */
    if (g_str_equal(verb, "log-in") && argv[1])
        return rehearsal_exec_log_in(argv[1], (const char *const *)argv + 2);
    return cli_other_verb("rehearse", verb, "start, exec, stop");
}
