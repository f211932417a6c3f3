#include "daemon/gpu-meter/metered_job.h"

#include "feature/usage/gpu_use.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/size.h"
#include "lib/base/words.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/job_queue.h"

#include <unistd.h>

#define REPORT_TIMEOUT 240
#define RETRY_PAUSE 5
#define MILLISECONDS(time) ((json_int_t)((time) / G_TIME_SPAN_MILLISECOND))

/* One task of an array has the array's own number, for which Slurm lists all of the tasks. */
static json_t *find_in_queue(char **env, guint id, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", id);
    g_autoptr(json_t) tasks = queue_list(env, number, error);
    for (size_t i = 0; i < json_array_size(tasks); i++)
        if (object_number(json_array_get(tasks, i), "number") == id)
            return json_incref(json_array_get(tasks, i));
    return NULL;
}

guint64 metered_job_limit(const Instance *instance, const MeteredJob *job)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) known = find_in_queue(env, job->id, NULL);
    return object_number(known, "megabytes") * SIZE_MIB / MAX(object_number(known, "nodes"), 1);
}

static json_t *describe(const Instance *instance, const Site *site, const MeteredJob *job,
                        const json_t *known)
{
    /* A share of a GPU keeps nobody else out. A job that has a whole node may be working on its
     * slices, whose use the driver does not report. */
    gboolean is_watched = !object_number(known, "shards") && !object_number(known, "slices");
    return json_pack(
        "{sI ss sI sI ss ss sI si si sI sI sI sI sI sI sI sI sI}", "job", (json_int_t)job->id,
        "node", instance->machine->node, "began", (json_int_t)job->began, "seen",
        (json_int_t)clock_now(), "user", object_text(known, "user"), "project",
        object_text(known, "account"), "nodes",
        (json_int_t)MIN(object_number(known, "nodes"), object_number(known, "gpus")), "gpus",
        job->count, "unused", (int)job->count - __builtin_popcountll(job->worked), "measured",
        MILLISECONDS(job->measured), "busy", MILLISECONDS(job->busy), "peak", (json_int_t)job->peak,
        "size", (json_int_t)job->size, "idle", (json_int_t)(job->idle / G_USEC_PER_SEC), "held",
        (json_int_t)job->held, "allowed", (json_int_t)job->allowed, "warn_after",
        (json_int_t)(is_watched ? site->idle_warning.value : 0), "end_after",
        (json_int_t)site->idle_end.value);
}

/* Returns what to tell the job, or NULL. */
static char *explain(const Site *site, const MeteredJob *job, const json_t *reply)
{
    g_autofree char *held = size_round(job->held);
    g_autofree char *allowed = size_round(job->allowed);
    g_autofree char *idle = duration_format(object_number(reply, "idle"));
    g_autofree char *limit = duration_format(site->idle_end.value);
    if (job->held)
        return g_strdup_printf(
            "tarn: out of memory: with its GPU's, the job took %s of the %s that it asked for",
            held, allowed);
    if (g_str_equal(object_text(reply, "verdict"), "end"))
        return g_strdup_printf("tarn: ending this job, whose GPUs have been idle for %s", idle);
    if (g_str_equal(object_text(reply, "verdict"), "warn"))
        return g_strdup_printf("tarn: this job's GPUs have been idle for %s%s%s", idle,
                               site->idle_end.value ? "; it will be ended at " : "",
                               site->idle_end.value ? limit : "");
    return NULL;
}

/* Returns FALSE if the report is worth trying again. */
static gboolean report(const Instance *instance, const Site *site, const MeteredJob *job,
                       gboolean has_ended)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) known = find_in_queue(env, job->id, &error);
    g_autofree char *id = g_strdup_printf("%u", job->id);
    g_autofree char *entry = g_build_filename(instance->dir, STATE_GPU_JOBS, id, NULL);
    /* A job that Slurm no longer knows is still listed only if its Epilog never ran. */
    if (!known && !error)
        unlink(entry);
    if (!known)
        return !error;
    g_autoptr(json_t) run = describe(instance, site, job, known);
    json_object_set_new(run, "energy", json_integer((json_int_t)job->energy));
    json_object_set_new(run, "has_ended", json_integer(has_ended));
    g_autoptr(json_t) reply = gpu_use_report(instance, run);
    g_autofree char *text = has_ended ? NULL : explain(site, job, reply);
    g_autoptr(GPtrArray) ids = words_split(object_text(known, "id"), "");
    if (text) {
        g_info("job %s: %s", id, text);
        queue_notify(env, id, text);
    }
    if (text && (job->held || g_str_equal(object_text(reply, "verdict"), "end")))
        jobs_cancel(env, ids, FALSE);
    return reply != NULL;
}

void metered_job_report(const Instance *instance, const Site *site, const MeteredJob *job,
                        gboolean has_ended)
{
    if (fork() != 0)
        return;
    /* Only the last report has no later one to make up for it. */
    alarm(REPORT_TIMEOUT);
    while (!report(instance, site, job, has_ended) && has_ended)
        sleep(RETRY_PAUSE);
    _exit(0);
}
