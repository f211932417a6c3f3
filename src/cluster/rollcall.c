#include "cluster/rollcall.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/words.h"
#include "cluster/supervisor.h"
#include "slurm/jobs.h"

#define TAKEN_FILE "run/rollcall"
/* slurmd deletes the scripts of dead jobs as it first registers. */
#define SETTLING_SECONDS 2

static gboolean has_script(const Instance *instance, const char *job)
{
    g_autofree char *name = g_strdup_printf("spool/job%05u/slurm_script", (guint)text_number(job));
    g_autofree char *path = instance_path(instance, name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

void rollcall_take(const Instance *instance, GPtrArray *notes)
{
    g_autofree char *taken = instance_path(instance, TAKEN_FILE);
    gint64 age = supervisor_service_age(instance, SERVICE_SLURMD);
    if (age < SETTLING_SECONDS || files_age(taken) < age || !supervisor_may_reach_slurm(instance) ||
        !supervisor_service_is_ready(instance, SERVICE_SLURMD))
        return;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) jobs = jobs_list_scripts(env, instance->target->node, clock_now() - age);
    if (!jobs)
        return;
    for (const char *const *job = words_of(jobs); *job; job++) {
        if (has_script(instance, *job))
            continue;
        words_add(notes, "job %s died here, so the controller is told again", *job);
        supervisor_register_node(instance);
        return;
    }
    files_write(taken, "", 0644, NULL);
}
