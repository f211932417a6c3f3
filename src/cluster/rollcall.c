#include "cluster/rollcall.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/supervisor.h"
#include "host/ports.h"
#include "slurm/jobs.h"

#define TAKEN_FILE "run/rollcall"
/* slurmd deletes the scripts of dead jobs as it first registers. */
#define SETTLING_SECONDS 2
/* A launch may still be on its way for this long. */
#define LAUNCH_SECONDS 20
#define BATCH_STEP "4294967291"
#define EXTERN_STEP "4294967292"
#define FINISH_TIMEOUT 120
#define PAUSE_SECONDS 5

static gboolean has_script(const Instance *instance, const char *job)
{
    g_autofree char *name = g_strdup_printf("spool/job%05u/slurm_script", (guint)text_number(job));
    g_autofree char *path = instance_path(instance, name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static gboolean has_step(const Instance *instance, const char *job, const char *step)
{
    g_autofree char *name = g_strdup_printf("spool/%s_%s.%s", instance->target->node, job, step);
    g_autofree char *socket = target_path(instance->target, name);
    return ports_unix_listens(socket);
}

static GPtrArray *list_earlier(const Instance *instance, gint64 age)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    return jobs_list_scripts(env, instance->target->node, clock_now() - age);
}

gboolean rollcall_take(const Instance *instance, GPtrArray *notes)
{
    g_autofree char *taken = instance_path(instance, TAKEN_FILE);
    gint64 age = supervisor_service_age(instance, SERVICE_SLURMD);
    if (files_age(taken) < age)
        return TRUE;
    if (age < SETTLING_SECONDS || !supervisor_may_reach_slurm(instance) ||
        !supervisor_service_is_ready(instance, SERVICE_SLURMD))
        return FALSE;
    g_autoptr(GPtrArray) jobs = list_earlier(instance, age);
    if (!jobs)
        return FALSE;
    g_auto(GStrv) env = instance_plain_environment(instance);
    guint dead = 0;
    for (const char *const *job = words_of(jobs); *job; job++) {
        if (has_script(instance, *job))
            continue;
        dead++;
        words_add(notes, "job %s died here, so the controller is told again", *job);
        /* To the controller, any step is a sign of life, even the one that only holds the job's
         * place. */
        if (age > LAUNCH_SECONDS && has_step(instance, *job, EXTERN_STEP) &&
            !has_step(instance, *job, BATCH_STEP))
            jobs_restart(env, *job);
    }
    if (dead)
        supervisor_register_node(instance);
    else
        files_write(taken, "", 0644, NULL);
    return !dead;
}

void rollcall_start_aside(const Instance *instance)
{
    g_autoptr(GPtrArray) jobs = list_earlier(instance, 0);
    if (jobs && jobs->len)
        supervisor_run_aside(instance, WORDS("steward", "rollcall"));
}

void rollcall_finish(const Instance *instance, GPtrArray *notes)
{
    for (Wait wait = wait_begin(FINISH_TIMEOUT);
         wait_again(&wait) && !rollcall_take(instance, notes);)
        g_usleep(PAUSE_SECONDS * G_TIME_SPAN_SECOND);
}
