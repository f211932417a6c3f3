/* tarn-monitor does a machine's periodic work, as root. Each run is one round, so nothing stays in
 * memory, and nothing holds the GPU driver open. It prints what it found, and the script that
 * repeats it logs each change in that. */
#include "admin/update_worker.h"
#include "daemon/monitor/monitor.h"
#include "feature/alerts/alerts.h"
#include "feature/gpus/gpu_test.h"
#include "feature/health/node_probe.h"
#include "feature/history/history_command.h"
#include "feature/history/sampler.h"
#include "feature/leaving/handovers.h"
#include "feature/portal/certificate.h"
#include "feature/recovery/dead_job_check.h"
#include "feature/scheduled_tasks/scheduled_tasks.h"
#include "lib/service/daemon.h"

/* The alerts must also go out when machine.json does not load. */
static void send_alerts(const char *directory, GPtrArray *notes)
{
    g_autofree char *state = g_path_get_dirname(directory);
    g_autofree char *copy = g_strdup(directory);
    const Instance without_machine = {.state = state, .dir = copy};
    const Instance *instance = daemon_open(directory, NULL);
    alerts_round(instance ? instance : &without_machine, notes);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autofree char *directory = daemon_prepare(DAEMON_PRIVILEGED);
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(GError) error = NULL;
    if (daemon_is_command(argv, "alerts", 0)) {
        send_alerts(directory, notes);
        return daemon_finish(notes, NULL);
    }
    const Instance *instance = daemon_open(directory, &error);
    if (!instance)
        return daemon_finish(NULL, error);
    if (daemon_is_command(argv, "round", 0) && machine_is_shared(instance->machine))
        monitor_round(instance->state, notes);
    else if (daemon_is_command(argv, "probe-nodes", 0) && machine_is_shared_head(instance->machine))
        node_probe_round(instance, notes, &error);
    else if (daemon_is_command(argv, "task", 1) && machine_is_shared_head(instance->machine))
        scheduled_tasks_run_named(instance, argv[2], &error);
    else if (daemon_is_command(argv, "hand-over", 0) && machine_is_shared_head(instance->machine))
        handovers_run(instance, &error);
    else if (daemon_is_command(argv, "update-nodes", 0) &&
             machine_is_shared_head(instance->machine))
        update_worker_run(instance->state, &error);
    else if (daemon_is_command(argv, "order-certificate", 0))
        certificate_order(instance, &error);
    else if (daemon_is_command(argv, "check-dead-jobs", 0) && machine_is_node(instance->machine))
        dead_job_check_finish(instance, notes);
    else if (daemon_is_command(argv, "test-gpus", 0) && machine_is_node(instance->machine))
        gpu_test_run_requested(instance);
    else if (daemon_is_command(argv, "sample", 0))
        sampler_round(instance, notes);
    else if (daemon_is_command(argv, "history", 1))
        history_command_run(instance, argv[2], &error);
    else
        return daemon_usage("tarn-monitor (round | alerts | probe-nodes | task NAME | hand-over | "
                            "update-nodes | order-certificate | check-dead-jobs | test-gpus | "
                            "sample | history VERB)");
    return daemon_finish(notes, error);
}
