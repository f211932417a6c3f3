#include "cluster/boot.h"

#include "feature/alerts/planned_drains.h"
#include "feature/booking/rebooking.h"
#include "feature/booking/series_upkeep.h"
#include "feature/database/conversion.h"
#include "feature/database/database.h"
#include "feature/database/first_database.h"
#include "feature/gpus/cuda_names.h"
#include "feature/gpus/gpu_test.h"
#include "feature/health/changed_resources.h"
#include "feature/health/health.h"
#include "feature/hooks/health_hooks.h"
#include "feature/portal/portal.h"
#include "feature/recovery/crash_recovery.h"
#include "feature/updates/update_record.h"
#include "lib/base/error.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"
#include "lib/render/render.h"
#include "lib/service/job_steps.h"
#include "lib/service/obsolete_services.h"
#include "lib/service/supervisor.h"
#include "lib/site/section_slurm.h"
#include "lib/slurm/accounting.h"
#include "lib/slurm/control.h"

#include <string.h>

#define REGISTER_TIMEOUT 60
#define REBOOK_TIMEOUT 20

/* Starts SERVICE if it is down, and restarts it if its configuration has changed. */
static gboolean launch(const Instance *instance, Service service, GError **error)
{
    gboolean may_reload =
        service == SERVICE_SLURMD && supervisor_service_is_stale(instance, service);
    if (may_reload && supervisor_reload_node(instance)) {
        g_info("reloaded slurmd, because its configuration has changed");
        return TRUE;
    }
    if (supervisor_service_is_stale(instance, service)) {
        g_info("restarting %s, because its configuration has changed", service_name(service));
        supervisor_stop_service(instance, service);
    }
    if (supervisor_service_is_ready(instance, service))
        return TRUE;
    return supervisor_launch(instance, service, error);
}

static gboolean start(const Instance *instance, Service service, GError **error)
{
    if (!launch(instance, service, error))
        return FALSE;
    return supervisor_await(instance, service, error);
}

static gboolean start_supervisor(const Instance *instance, GError **error)
{
    obsolete_services_remove(instance);
    return supervisor_start(instance, error);
}

static gboolean is_control_service(const Instance *instance, Service service)
{
    return service_group(service, instance->machine) == SERVICE_GROUP_CONTROL &&
           service_runs_on(service, instance->machine);
}

/* A cluster works without its history, so nothing waits for the sampler. */
static void start_sampler(const Instance *instance)
{
    if (!supervisor_service_pid(instance, SERVICE_SAMPLER))
        supervisor_launch(instance, SERVICE_SAMPLER, NULL);
}

gboolean boot_control_services(const Instance *instance, GError **error)
{
    if (!start_supervisor(instance, error))
        return FALSE;
    if (!instance->machine->has_proxy && supervisor_service_pid(instance, SERVICE_PROXY))
        supervisor_stop_service(instance, SERVICE_PROXY);
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (is_control_service(instance, service) && !launch(instance, service, error))
            return FALSE;
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (is_control_service(instance, service) && !supervisor_await(instance, service, error))
            return FALSE;
    start_sampler(instance);
    /* The monitor is never restarted: it may be the caller, and each round is a new process. */
    if (supervisor_service_pid(instance, SERVICE_MONITOR))
        return TRUE;
    return supervisor_launch(instance, SERVICE_MONITOR, error);
}

/* The hook starts the meter for each GPU job. This serves the jobs that were already running before
 * s6 had the meter's service. */
static void resume_gpu_meter(const Instance *instance)
{
    g_autofree char *directory = instance_path(instance, STATE_GPU_JOBS);
    g_autoptr(GPtrArray) jobs = files_list(directory);
    if (jobs->len && !supervisor_service_pid(instance, SERVICE_GPU_METER))
        supervisor_launch(instance, SERVICE_GPU_METER, NULL);
}

static void note_if_out_of_service(const SlurmNode *node, GPtrArray *notes)
{
    if (planned_drains_is_reboot(node))
        words_add(notes, "%s takes no new jobs while it waits to reboot", node->name);
    else if (g_str_equal(node->reason, UPDATE_REASON))
        words_add(notes, "%s takes no new jobs until it has been updated", node->name);
    else if (!slurm_node_takes_jobs(node))
        words_add(notes, "%s takes no jobs: it is %s (%s). When that is fixed: tarn node resume %s",
                  node->name, node->state, node->reason, node->name);
}

/* While many machines join or boot, the controller may restart or fall behind, and miss a call.
 * Clears ERROR and returns TRUE if that is the failure, and WAIT leaves time for another try. */
static gboolean may_ask_again(Wait *wait, GError **error)
{
    if (!error_is(*error, TARN_ERROR_SLOW_REPLY) || !wait_again(wait))
        return FALSE;
    g_clear_error(error);
    return TRUE;
}

static gboolean report_health(const Instance *instance, const GPtrArray *faults, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Wait wait = wait_begin(REGISTER_TIMEOUT);
    do {
        if (health_enforce(instance, faults, &failure))
            return TRUE;
    } while (may_ask_again(&wait, &failure));
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean await_registration(const Instance *instance, GPtrArray *notes, GError **error)
{
    const char *name = instance->machine->node;
    g_auto(GStrv) env = instance_plain_environment(instance);
    gint64 recount_end = g_get_monotonic_time() + CHANGED_RESOURCES_TIMEOUT * G_TIME_SPAN_SECOND;
    for (Wait wait = wait_begin(REGISTER_TIMEOUT); wait_again(&wait);) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(GPtrArray) nodes = slurm_list_nodes(env, name, &failure);
        if (!nodes && may_ask_again(&wait, &failure))
            continue;
        if (!nodes) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        const SlurmNode *node = nodes->len ? nodes->pdata[0] : NULL;
        /* The head deals with such a node, in changed_resources_nodes() or gpu_changes_finish(). */
        if (node && changed_resources_is_needed(node))
            return TRUE;
        if (node && instance->machine->platform->has_other_machines &&
            changed_resources_are_gpus(node))
            return TRUE;
        if (node && g_get_monotonic_time() < recount_end && changed_resources_lift_drain(env, node))
            continue;
        if (node && slurm_node_is_registered(node)) {
            note_if_out_of_service(node, notes);
            return TRUE;
        }
        if (!supervisor_await(instance, SERVICE_SLURMD, error))
            return FALSE;
    }
    error_fail(error, "the controller did not hear from it in %d s", REGISTER_TIMEOUT);
    return supervisor_explain_failure(instance, SERVICE_SLURMD, error);
}

static gboolean start_base_daemons(const Instance *instance, GError **error)
{
    if (!instance->machine->platform->has_root_daemons) {
        if (!start_supervisor(instance, error))
            return FALSE;
    } else if (!boot_control_services(instance, error)) {
        return FALSE;
    }
    return start(instance, SERVICE_MUNGED, error);
}

static gboolean start_base_services(const Instance *instance, const Site *site, GPtrArray *notes,
                                    GError **error)
{
    Running *installer = NULL;
    if (!first_database_begin(instance, error))
        return FALSE;
    if (!database_begin(instance, &installer, error))
        return FALSE;
    if (!start_base_daemons(instance, error)) {
        database_finish(instance, installer, NULL);
        return FALSE;
    }
    if (instance->machine->is_head)
        portal_launch(instance, site, notes);
    return database_finish(instance, installer, error);
}

/* The controller listens before it has read its state, or told the database about GPUs. */
static gboolean await_controller(const Instance *instance, char **env, GError **error)
{
    for (Wait wait = wait_begin(REGISTER_TIMEOUT + instance->patience); wait_again(&wait);) {
        if (slurm_ping(env, NULL))
            return TRUE;
        if (!supervisor_await(instance, SERVICE_SLURMCTLD, error))
            return FALSE;
    }
    if (slurm_ping(env, error))
        return TRUE;
    return supervisor_explain_failure(instance, SERVICE_SLURMCTLD, error);
}

static gboolean start_accounting(const Instance *instance, const Site *site, GError **error)
{
    if (!start(instance, SERVICE_MARIADB, error))
        return FALSE;
    if (!database_load(instance, site, error))
        return FALSE;
    if (!start(instance, SERVICE_SLURMDBD, error))
        return FALSE;
    conversion_finish(instance);
    return TRUE;
}

static gboolean start_controller(const Instance *instance, char **env, GError **error)
{
    if (!start(instance, SERVICE_SLURMCTLD, error))
        return FALSE;
    /* A personal cluster has no health check to make first, so its slurmd starts while the accounts
     * are made. */
    if (!instance->machine->platform->has_root_daemons && !launch(instance, SERVICE_SLURMD, error))
        return FALSE;
    return await_controller(instance, env, error);
}

static gboolean start_head(const Instance *instance, const Site *site, GError **error)
{
    g_autoptr(GPtrArray) entries = render_accounting(site, instance->machine);
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autofree char *library = machine_path(instance->machine, STATE_LOOPBACK);
    if (instance->machine->loopback_only)
        env = g_environ_setenv(env, "LD_PRELOAD", library, TRUE);
    if (!start_accounting(instance, site, error))
        return FALSE;
    if (!crash_recovery_ask_nodes(instance, error))
        return FALSE;
    if (!accounting_declare_qos(env, entries, error))
        return supervisor_explain_failure(instance, SERVICE_SLURMDBD, error);
    gboolean controller_answers =
        supervisor_service_is_ready(instance, SERVICE_SLURMCTLD) && slurm_ping(env, NULL);
    if (controller_answers && !rebooking_withdraw(instance, site, env, error))
        return FALSE;
    if (!start_controller(instance, env, error))
        return FALSE;
    /* The site may have changed while the controller was down. */
    if (!rebooking_withdraw(instance, site, env, error))
        return FALSE;
    if (!rebooking_note_site(instance, site, error))
        return FALSE;
    if (!accounting_reconcile(env, entries, error))
        return supervisor_explain_failure(instance, SERVICE_SLURMDBD, error);
    return first_database_finish(instance, error);
}

gboolean boot_node(const Instance *instance, const Site *site, gboolean head_answers,
                   GPtrArray *notes, GError **error)
{
    const Machine *machine = instance->machine;
    g_autoptr(GPtrArray) faults =
        machine->platform->has_root_daemons ? health_check(instance, site) : faults_new();
    faults_note(faults, notes);
    if (!machine->node) {
        if (supervisor_service_pid(instance, SERVICE_SLURMD))
            supervisor_stop_service(instance, SERVICE_SLURMD);
        return TRUE;
    }
    if (machine->platform->has_root_daemons) {
        health_record(instance, site, faults);
        if (head_answers && !report_health(instance, faults, error))
            return FALSE;
    }
    cuda_names_update(instance, notes);
    resume_gpu_meter(instance);
    start_sampler(instance);
    if (head_answers)
        gpu_test_at_start(instance);
    if (faults->len)
        words_add(notes, "%s takes no jobs until then, and resumes by itself", machine->node);
    if (health_faults_have_effect(faults, HEALTH_BLOCKS_SLURMD))
        return supervisor_launch(instance, SERVICE_SLURMD, error);
    if (!start(instance, SERVICE_SLURMD, error))
        return FALSE;
    if (!head_answers || faults->len)
        return TRUE;
    return await_registration(instance, notes, error);
}

gboolean boot_services(const Instance *instance, const Site *site, gboolean head_answers,
                       GPtrArray *notes, GError **error)
{
    gboolean is_head = instance->machine->is_head;
    if (instance->machine->node)
        job_steps_clear_dead(instance->machine);
    if (!start_base_services(instance, site, notes, error))
        return FALSE;
    if (is_head)
        extras_note_gone(site, notes);
    health_hooks_note_unused(instance, site, notes);
    if (is_head && !start_head(instance, site, error))
        return FALSE;
    if (!boot_node(instance, site, head_answers, notes, error))
        return FALSE;
    if (!instance->machine->platform->has_root_daemons && !changed_resources_nodes(instance, error))
        return FALSE;
    if (is_head && !crash_recovery_finish(instance, error))
        return FALSE;
    if (is_head) {
        rebooking_restore(instance, site, REBOOK_TIMEOUT, notes);
        series_upkeep_run(instance, notes);
        portal_await(instance, site, notes);
    }
    return TRUE;
}
