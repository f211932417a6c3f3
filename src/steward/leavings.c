#include "steward/leavings.h"

#include "base/files.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/supervisor.h"
#include "slurm/jobs.h"
#include "storage/jobdir.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING_TIMEOUT 120
#define RETRY_PAUSE 600
#define RETRY_FILE "run/cleared"

gboolean leavings_cap(const Instance *instance, const char *job, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    guint64 bytes = jobs_local_disk(env, job);
    return !bytes || jobdir_cap(instance->target, g_ascii_strtoull(job, NULL, 10), bytes, error);
}

/* Slurm tells how a job ended once all its nodes have let go. */
static gboolean has_completed(const Instance *instance, const char *job)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    for (Wait wait = wait_begin(ENDING_TIMEOUT); wait_again(&wait); sleep(1)) {
        g_autofree char *state = jobs_state(env, job);
        if (!g_str_equal(state, "COMPLETING"))
            return g_str_equal(state, "COMPLETED");
    }
    return FALSE;
}

void leavings_clear(const Instance *instance, GPtrArray *notes)
{
    const Target *target = instance->target;
    g_autoptr(GPtrArray) names = jobdir_list_ended(target);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *job = g_strndup(*name, strcspn(*name, "."));
        g_autofree char *wishes =
            g_build_filename(target->job_dirs, JOBDIR_ENDED, *name, JOBDIR_WISHES, NULL);
        g_autoptr(GError) error = NULL;
        struct stat status;
        if (!jobdir_clear(target, *name,
                          lstat(wishes, &status) == 0 && !has_completed(instance, job), &error))
            words_add(notes, "job %s: %s", job, error->message);
    }
}

void leavings_retry(const Instance *instance)
{
    g_autoptr(GPtrArray) names = jobdir_list_ended(instance->target);
    g_autofree char *mark = instance_path(instance, RETRY_FILE);
    jobdir_probe(instance->target);
    if (!names->len)
        unlink(mark);
    else if (files_age(mark) > RETRY_PAUSE && files_write(mark, "", 0644, NULL))
        supervisor_run_aside(instance, WORDS("steward", "clear"));
}
