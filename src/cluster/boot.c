#include "cluster/boot.h"

#include "base/error.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/database.h"
#include "cluster/supervisor.h"
#include "slurm/accounting.h"
#include "slurm/control.h"

#define REGISTER_TIMEOUT 60

static gboolean is_installed(const char *program)
{
    g_autofree char *on_path = g_find_program_in_path(program);
    g_autofree char *system = g_strconcat("/usr/sbin/", program, NULL);
    return on_path || g_file_test(system, G_FILE_TEST_IS_EXECUTABLE);
}

gboolean boot_check_programs(const Target *target, GError **error)
{
    static const struct {
        Service service;
        const char *program;
        const char *package;
    } needs[] = {
        {SERVICE_MUNGED, "s6-svscan", "s6"},
        {SERVICE_MUNGED, "munged", "munge"},
        {SERVICE_MUNGED, "sinfo", "slurm-client"},
        {SERVICE_MARIADB, "mariadbd", "mariadb-server-core"},
        {SERVICE_SLURMDBD, "slurmdbd", "slurmdbd"},
        {SERVICE_SLURMCTLD, "slurmctld", "slurmctld"},
        {SERVICE_SLURMD, "slurmd", "slurmd"},
    };
    g_autoptr(GPtrArray) missing = words_new();
    for (guint i = 0; i < G_N_ELEMENTS(needs); i++)
        if (service_runs_on(needs[i].service, target) && !is_installed(needs[i].program))
            words_add(missing, "%s", needs[i].package);
    g_autofree char *list = words_join(missing, " ");
    return !missing->len ||
           error_fail(error, "packages are missing: %s\n./quickstart --build-only installs them",
                      list);
}

static gboolean start(const Instance *instance, Service service, GError **error)
{
    return supervisor_launch(instance, service, error) &&
           supervisor_await(instance, service, error);
}

static gboolean await_registration(const Instance *instance, GPtrArray *notes, GError **error)
{
    const char *name = instance->target->node;
    g_auto(GStrv) env = instance_plain_environment(instance);
    for (Wait wait = wait_begin(REGISTER_TIMEOUT); wait_again(&wait);) {
        g_autoptr(GPtrArray) nodes = slurm_list_nodes(env, name, error);
        if (!nodes)
            return FALSE;
        const SlurmNode *node = nodes->len ? nodes->pdata[0] : NULL;
        if (node && slurm_node_is_registered(node)) {
            if (!slurm_node_takes_jobs(node))
                words_add(notes,
                          "%s takes no jobs: it is %s (%s). When that is mended: scontrol update "
                          "NodeName=%s State=RESUME",
                          name, node->state, node->reason, name);
            return TRUE;
        }
        if (!supervisor_await(instance, SERVICE_SLURMD, error))
            return FALSE;
    }
    error_fail(error, "the controller did not hear from it in %d s", REGISTER_TIMEOUT);
    return supervisor_blame(instance, SERVICE_SLURMD, error);
}

static gboolean lay_foundations(const Instance *instance, GError **error)
{
    Running *installer = NULL;
    if (!database_begin(instance, &installer, error))
        return FALSE;
    gboolean started = (supervisor_is_running(instance) || supervisor_start(instance, error)) &&
                       start(instance, SERVICE_MUNGED, error);
    return database_finish(instance, installer, started ? error : NULL) && started;
}

static gboolean start_head(const Instance *instance, const Site *site, GError **error)
{
    g_autoptr(GPtrArray) entries = render_accounting(site, instance->target);
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autofree char *library = target_path(instance->target, TARGET_LOOPBACK);
    if (instance->target->loopback_only)
        env = g_environ_setenv(env, "LD_PRELOAD", library, TRUE);
    if (!start(instance, SERVICE_MARIADB, error) || !start(instance, SERVICE_SLURMDBD, error))
        return FALSE;
    if (!accounting_declare_qos(env, entries, error))
        return supervisor_blame(instance, SERVICE_SLURMDBD, error);
    /* slurmd starts while the accounts are made. */
    if (!start(instance, SERVICE_SLURMCTLD, error) ||
        (instance->target->node && !supervisor_launch(instance, SERVICE_SLURMD, error)))
        return FALSE;
    return accounting_reconcile(env, entries, error) ||
           supervisor_blame(instance, SERVICE_SLURMDBD, error);
}

gboolean boot_services(const Instance *instance, const Site *site, GPtrArray *notes, GError **error)
{
    const Target *target = instance->target;
    if (!lay_foundations(instance, error) ||
        !(target->is_head ? start_head(instance, site, error)
                          : supervisor_launch(instance, SERVICE_SLURMD, error)))
        return FALSE;
    return !target->node || (supervisor_await(instance, SERVICE_SLURMD, error) &&
                             await_registration(instance, notes, error));
}
