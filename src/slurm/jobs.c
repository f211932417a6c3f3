#include "slurm/jobs.h"

#include "base/duration.h"
#include "base/error.h"
#include "base/run.h"
#include "base/size.h"
#include "base/text.h"
#include "base/words.h"
#include "slurm/control.h"

#include <string.h>

#define QUOTED_MAX 40
#define QUICK_TIMEOUT 5
#define STEP_TIMEOUT (20 * 24 * 3600)
#define IDS_PER_CALL 1000
#define EXTENSION_MAX_MINUTES (366 * 24 * 60)

json_t *jobs_list_owners(char **env, GError **error)
{
    g_autofree char *printed = NULL;
    /* %A is each record's own id, also in an array. */
    if (!run_to_end(&(Run){.argv = WORDS("squeue", "-ah", "--format=%A|%u|%a"), .env = env},
                    &printed, error))
        return NULL;
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    json_t *jobs = json_array();
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", -1);
        if (g_strv_length(fields) == 3)
            json_array_append_new(jobs, json_pack("{ss ss ss}", "id", fields[0], "user", fields[1],
                                                  "account", fields[2]));
    }
    return jobs;
}

json_t *jobs_list_own(char **env, GError **error)
{
    g_autofree char *printed = NULL;
    if (!run_to_end(
            &(Run){.argv = WORDS("squeue", "-ah", "--me", "--states=all", "--format=%i|%T|%Z"),
                   .env = env},
            &printed, error))
        return NULL;
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    json_t *jobs = json_array();
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", 3);
        if (g_strv_length(fields) == 3)
            json_array_append_new(jobs, json_pack("{ss ss so}", "id", fields[0], "state", fields[1],
                                                  "directory", object_from_bytes(fields[2])));
    }
    return jobs;
}

static void order_each(char **env, const char *command, const GPtrArray *ids)
{
    for (guint start = 0; start < ids->len; start += IDS_PER_CALL) {
        g_autoptr(GPtrArray) argv = words_split(command, " ");
        for (guint i = start; i < MIN(start + IDS_PER_CALL, ids->len); i++)
            words_add(argv, "%s", words_of(ids)[i]);
        run_to_end(&(Run){.argv = words_of(argv), .env = env}, NULL, NULL);
    }
}

void jobs_cancel(char **env, const GPtrArray *ids, gboolean only_waiting)
{
    order_each(env, only_waiting ? "scancel --quiet --state=PENDING" : "scancel --quiet", ids);
}

json_t *jobs_list_tasks(char **env, GError **error)
{
    g_autofree char *mark = g_uuid_string_random();
    g_autofree char *format = g_strconcat("--format=%i|%F|%U|%T|%j", mark, NULL);
    g_autofree char *ending = g_strconcat(mark, "\n", NULL);
    g_autofree char *printed = NULL;
    if (!run_to_end(&(Run){.argv = WORDS("squeue", "-ahr", "--states=all", format), .env = env},
                    &printed, error))
        return NULL;
    g_auto(GStrv) rows = g_strsplit(printed, ending, -1);
    json_t *tasks = json_array();
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) fields = g_strsplit(*row, "|", 5);
        if (g_strv_length(fields) == 5)
            json_array_append_new(
                tasks, json_pack("{ss ss sI ss so}", "id", fields[0], "number", fields[1], "uid",
                                 (json_int_t)g_ascii_strtoll(fields[2], NULL, 10), "state",
                                 fields[3], "name", object_from_bytes(fields[4])));
    }
    return tasks;
}

json_t *jobs_list_endings(char **env, gint64 since)
{
    g_autofree char *start =
        g_strdup_printf("--starttime=now-%" G_GINT64_FORMAT, MAX(time(NULL) - since, 1));
    g_autofree char *printed = NULL;
    run_to_end(&(Run){.argv = WORDS("sacct", "-aXnP", "--format=jobid,state", start),
                      .env = env,
                      .timeout = 2 * QUICK_TIMEOUT},
               &printed, NULL);
    g_autoptr(GPtrArray) lines = words_split(printed ? printed : "", "\n");
    json_t *endings = json_object();
    for (const char *const *line = words_of(lines); *line; line++) {
        g_auto(GStrv) fields = g_strsplit_set(*line, "| ", 3);
        if (fields[1] &&
            text_matches(fields[1], "^(CANCELLED|COMPLETED|FAILED|TIMEOUT|OUT_OF_MEM)"))
            json_object_set_new(endings, fields[0], json_string(fields[1]));
    }
    return endings;
}

void jobs_hold(char **env, const GPtrArray *ids, gboolean are_running)
{
    order_each(env, are_running ? "scontrol requeuehold" : "scontrol uhold", ids);
    if (are_running)
        order_each(env, "scancel --quiet --state=RUNNING", ids);
}

void jobs_close_runaways(char **env)
{
    run_to_end(&(Run){.argv = WORDS("sacctmgr", "--immediate", "show", "runawayjobs"), .env = env},
               NULL, NULL);
}

gint64 jobs_time_limit(char **env, const char *id, const char *user, GError **error)
{
    g_autofree char *printed = NULL;
    if (text_matches(id, "^[0-9]{1,10}(_[0-9]{1,10})?\\z"))
        run_to_end(
            &(Run){.argv = WORDS("squeue", "-ah", "--format=%i|%u|%l", "--jobs", id), .env = env},
            &printed, NULL);
    g_autofree char *expected = g_strdup_printf("%s|%s|", id, user);
    guint64 seconds = printed && g_str_has_prefix(printed, expected)
                          ? slurm_read_limit(g_strchomp(printed) + strlen(expected))
                          : 0;
    if (!seconds)
        error_fail(error,
                   "%s has no job '%s' that is waiting or running with a time limit; 'squeue "
                   "--user=%s' lists their jobs",
                   user, text_is_line(id, QUOTED_MAX) ? id : "...", user);
    return (gint64)(seconds / DURATION_MINUTE);
}

gboolean jobs_extend(char **env, const char *id, const char *user, gint64 minutes, GError **error)
{
    gint64 limit = jobs_time_limit(env, id, user, error);
    g_autofree char *which = g_strconcat("JobId=", id, NULL);
    g_autofree char *what = g_strdup_printf("TimeLimit=%" G_GINT64_FORMAT,
                                            limit + CLAMP(minutes, 0, EXTENSION_MAX_MINUTES));
    return limit && run_to_end(&(Run){.argv = WORDS("scontrol", "update", which, what), .env = env},
                               NULL, error);
}

json_t *jobs_find_running(char **env, const char *id, GError **error)
{
    g_autofree char *printed = NULL;
    g_autoptr(GError) failure = NULL;
    Run squeue = {
        .argv = WORDS("squeue", "-ah", "--states=RUNNING", "--format=%A|%U|%u|%a", "--jobs", id),
        .env = env,
        .timeout = QUICK_TIMEOUT};
    if (!run_to_end(&squeue, &printed, &failure) && !strstr(failure->message, "Invalid job id")) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    /* One task has its array's number, which lists them all. */
    g_autoptr(GPtrArray) lines = words_split(printed ? printed : "", "\n");
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", -1);
        if (g_strv_length(fields) == 4 && g_str_equal(fields[0], id))
            return json_pack("{sI sI ss ss}", "job", (json_int_t)g_ascii_strtoll(id, NULL, 10),
                             "uid", (json_int_t)g_ascii_strtoll(fields[1], NULL, 10), "user",
                             fields[2], "project", fields[3]);
    }
    return json_object();
}

/* A path may hold line ends, so each comes after a mark that nobody can foresee. */
GPtrArray *jobs_list_directories(char **env, GError **error)
{
    g_autofree char *mark = g_uuid_string_random();
    g_autofree char *format = g_strdup_printf("--format=%s%%Z", mark);
    g_autofree char *printed = NULL;
    if (!run_to_end(&(Run){.argv = WORDS("squeue", "-ah", format), .env = env}, &printed, error))
        return NULL;
    g_auto(GStrv) paths = g_strsplit(printed, mark, -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *directories = words_new();
    for (char **path = paths; *path; path++)
        if (**path && g_hash_table_add(seen, *path))
            words_add(directories, "%.*s", (int)strlen(*path) - 1, *path);
    return directories;
}

/* One task has its array's number, which lists them all. */
static char *field_of(char **env, const char *id, const char *field)
{
    g_autofree char *printed = NULL;
    g_autofree char *format = g_strconcat("--format=%A|", field, NULL);
    g_autofree char *own = g_strconcat(id, "|", NULL);
    run_to_end(&(Run){.argv = WORDS("squeue", "-ah", "--states=all", format, "--jobs", id),
                      .env = env,
                      .timeout = QUICK_TIMEOUT},
               &printed, NULL);
    g_autoptr(GPtrArray) lines = words_split(printed ? printed : "", "\n");
    for (const char *const *line = words_of(lines); *line; line++)
        if (g_str_has_prefix(*line, own))
            return g_strdup(*line + strlen(own));
    return g_strdup("");
}

char *jobs_state(char **env, const char *id)
{
    return field_of(env, id, "%T");
}

guint64 jobs_local_disk(char **env, const char *id)
{
    g_autofree char *text = field_of(env, id, "%d");
    guint64 bytes = 0;
    return size_parse(text, &bytes, NULL) ? bytes : 0;
}

/* The job's own options reach srun through the environment, and must not shape this step. */
gboolean jobs_run_on_each(guint nodes, const char *const *argv, char **output, GError **error)
{
    g_auto(GStrv) env = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (text_matches(*name,
                         "^(SRUN_|SLURM_(NTASKS|NPROCS|CPUS_PER|CPU_BIND|GPU|TRES_|MEM_PER_GPU|"
                         "DISTRIBUTION|LABELIO|STD|EXPORT_ENV|HINT|THREADS_PER))"))
            env = g_environ_unsetenv(env, *name);
    g_autoptr(GPtrArray) srun = words_split(
        "srun --quiet --overlap --job-name=stage --ntasks-per-node=1 --gres=none --mpi=none "
        "--cpu-bind=none --input=none --chdir=/",
        " ");
    words_add(srun, "--nodes=%u", nodes);
    words_add(srun, "--ntasks=%u", nodes);
    words_extend(srun, argv);
    return run_to_end(&(Run){.argv = words_of(srun), .env = env, .timeout = STEP_TIMEOUT}, output,
                      error);
}
