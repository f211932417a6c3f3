/* This part of cli.h finds the cluster that a command is for, which is this machine's or a
 * rehearsal. */
#include "cli/cli.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/listening_sockets.h"
#include "lib/base/log.h"
#include "lib/base/words.h"
#include "lib/service/supervisor.h"
#include "lib/state/runtime_copy.h"
#include "rehearse/rehearsal_exec.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static GPtrArray *typed; /* the command line, from the command's name on, without --state */

void cli_remember(char **argv)
{
    typed = words_new();
    for (; *argv && !g_str_equal(*argv, "--"); argv++) {
        if (g_str_equal(*argv, "--state") && argv[1])
            argv++;
        else if (!g_str_has_prefix(*argv, "--state="))
            words_add(typed, "%s", *argv);
    }
    words_extend(typed, (const char *const *)argv);
}

gboolean cli_say_down(const Instance *instance, GError **error)
{
    return error_fail(error, "the cluster in %s is down; start it with 'tarn up'", instance->state);
}

gboolean cli_check_up(const Instance *instance, GError **error)
{
    const Machine *machine = instance->machine;
    if (machine->platform->uses_owner_environment)
        return supervisor_is_running(instance) || cli_say_down(instance, error);
    /* A user may be unable to see root's processes, so the controller's port counts too. */
    if (!machine->is_head || supervisor_is_running(instance) ||
        listening_on_tcp(machine->controller_port))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_UNREACHABLE,
                         "the cluster is down; an administrator starts it with 'sudo tarn up'");
}

static gboolean check_shared(const Instance *instance, GError **error)
{
    if (!instance->machine->platform->has_other_users)
        return error_fail(error, "this is for a shared cluster, and %s holds a personal one",
                          instance->state);
    return TRUE;
}

Instance *cli_open_instance(GError **error)
{
    g_autofree char *state = cli_state(FALSE);
    g_autoptr(Instance) instance = instance_open(state, error);
    if (!instance)
        return NULL;
    if (!instance->machine || !instance->machine->root) {
        g_autoptr(RehearsalState) rehearsal_state = cli_find_rehearsal(NULL);
        if (rehearsal_state)
            error_fail(
                error,
                "%s holds a rehearsal; run this command in it, after 'tarn rehearse exec --'",
                state);
        else
            error_fail(error, "there is no cluster in %s; start one with 'tarn up'", state);
        return NULL;
    }
    gboolean is_running_personal =
        instance->machine->platform->uses_owner_environment && supervisor_is_running(instance);
    if (is_running_personal && !runtime_copy_check(instance->machine, error))
        return NULL;
    return g_steal_pointer(&instance);
}

Instance *cli_open_shared(GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance)
        return NULL;
    if (!check_shared(instance, error))
        return NULL;
    return g_steal_pointer(&instance);
}

static gboolean check_needs(const Instance *instance, CliNeeds needs, GError **error)
{
    const Machine *machine = instance->machine;
    if (access(instance->dir, W_OK) < 0)
        return error_fail(error, "this needs root; run it with sudo");
    if ((needs & CLI_NEEDS_SHARED) && !check_shared(instance, error))
        return FALSE;
    if ((needs & CLI_NEEDS_HEAD) && !machine->is_head)
        return error_fail(error, "run this on the head, %s", machine->head);
    if ((needs & CLI_NEEDS_UP) && !supervisor_is_running(instance))
        return cli_say_down(instance, error);
    return TRUE;
}

Instance *cli_administer(CliNeeds needs, GError **error)
{
    umask(022);
    g_autoptr(Instance) seen = cli_open_instance(error);
    if (!seen)
        return NULL;
    if (!check_needs(seen, needs, error))
        return NULL;
    if (!(needs & CLI_NEEDS_LOCK))
        return g_steal_pointer(&seen);
    g_autoptr(Instance) instance = instance_take(seen->state, INSTANCE_LOCK_TIMEOUT, error);
    if (!instance)
        return NULL;
    /* The cluster may have changed while this process waited for the lock. */
    if (!check_needs(instance, needs, error))
        return NULL;
    return g_steal_pointer(&instance);
}

gboolean cli_forward(int *status)
{
    return cli_ask_rehearsal(NULL, words_of(typed), status);
}

RehearsalState *cli_find_rehearsal(const char *on)
{
    g_autofree char *state = cli_state(FALSE);
    g_autoptr(Instance) instance = instance_open(state, NULL);
    g_autoptr(RehearsalState) rehearsal_state = rehearsal_state_open(state, NULL);
    if (!rehearsal_state || !rehearsal_state_find(rehearsal_state, on))
        return NULL;
    /* A running cluster takes precedence, unless the caller names a machine. */
    if (!on && instance && supervisor_is_running(instance))
        return NULL;
    return g_steal_pointer(&rehearsal_state);
}

char *cli_shared_dir(GError **error)
{
    g_autoptr(RehearsalState) rehearsal_state = cli_find_rehearsal(NULL);
    if (rehearsal_state)
        return g_strdup_printf("/proc/%d/root" INSTANCE_SYSTEM_STATE "/cluster",
                               rehearsal_state_find(rehearsal_state, NULL)->pid);
    g_autoptr(Instance) instance = cli_open_shared(error);
    return instance ? g_strdup(instance->dir) : NULL;
}

static char *rehearsal_site_link(void)
{
    g_autofree char *state = cli_state(FALSE);
    return g_build_filename(state, "rehearsal", "site", NULL);
}

void cli_set_rehearsal_site(const char *given)
{
    g_autofree char *link = rehearsal_site_link();
    g_autofree char *path = realpath(given, NULL);
    unlink(link);
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        files_link(path, link, NULL);
}

char *cli_rehearsal_site(void)
{
    g_autoptr(RehearsalState) rehearsal_state = cli_find_rehearsal(NULL);
    g_autofree char *link = rehearsal_site_link();
    return rehearsal_state ? g_file_read_link(link, NULL) : NULL;
}

gboolean cli_ask_rehearsal(const char *on, const char *const *argv, int *status)
{
    g_autoptr(RehearsalState) rehearsal_state = cli_find_rehearsal(on);
    if (!rehearsal_state)
        return FALSE;
    const RunningMachine *machine = rehearsal_state_find(rehearsal_state, on);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) args = words_new();
    if (log_is_verbose())
        words_add(args, "--verbose");
    words_extend(args, argv);
    *status = rehearsal_exec_run_tarn_here(rehearsal_state, machine, words_of(args), &error);
    if (*status < 0)
        *status = cli_fail(error);
    return TRUE;
}

gboolean cli_ask_rehearsal_into(int output, const char *const *argv, int *status)
{
    fflush(stdout);
    files_autoclose int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(output, STDOUT_FILENO);
    gboolean is_rehearsed = cli_ask_rehearsal(NULL, argv, status);
    dup2(saved, STDOUT_FILENO);
    return is_rehearsed;
}

int cli_run_task(ScheduledTask task, gint64 as_of)
{
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) report = words_new();
    g_autoptr(Instance) instance =
        cli_administer(CLI_NEEDS_SHARED | CLI_NEEDS_HEAD | CLI_NEEDS_UP, &error);
    if (!instance)
        return cli_fail(error);
    gboolean is_done = scheduled_tasks_run(instance, task, as_of, report, &error);
    cli_print_lines(report);
    return is_done ? CLI_FINE : cli_fail(error);
}
