#include "slurm/control.h"

#include "base/duration.h"
#include "base/error.h"
#include "base/hostlist.h"
#include "base/run.h"
#include "base/wait.h"
#include "base/words.h"

#include <string.h>

#define CALL_TIMEOUT 30
#define VACATE_TIMEOUT 45 /* Slurm's KillWait is 30 s */
#define IDS_PER_CALL 1000
#define JOB_NODES_MAX 100000

/* What the command printed, as lines. */
static GPtrArray *call(char **env, const char *const *argv, GError **error)
{
    g_autofree char *output = NULL;
    if (!run_to_end(&(Run){.argv = argv, .env = env, .timeout = CALL_TIMEOUT}, &output, error))
        return NULL;
    return words_split(output, "\n");
}

static gboolean order(char **env, const char *const *argv, GError **error)
{
    g_autoptr(GPtrArray) lines = call(env, argv, error);
    return lines != NULL;
}

gboolean slurm_ping(char **env, GError **error)
{
    return order(env, WORDS("sinfo", "-h", "--format=%R"), error);
}

static void node_free(gpointer data)
{
    SlurmNode *node = data;
    g_free(node->name);
    g_free(node->state);
    g_free(node->reason);
    g_free(node);
}

GPtrArray *slurm_list_nodes(char **env, const char *only, GError **error)
{
    g_autoptr(GPtrArray) lines = call(
        env, WORDS("sinfo", "-ahN", "--format=%N|%T|%E", only ? "--nodes" : NULL, only), error);
    if (!lines)
        return NULL;
    GPtrArray *nodes = g_ptr_array_new_with_free_func(node_free);
    for (guint i = 0; i < lines->len; i++) {
        /* A node is listed once for each of its partitions. */
        if (i && g_str_equal(lines->pdata[i], lines->pdata[i - 1]))
            continue;
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", 3);
        if (g_strv_length(fields) < 3)
            continue;
        SlurmNode *node = g_new(SlurmNode, 1);
        *node = (SlurmNode){g_strdup(fields[0]), g_strdup(fields[1]),
                            g_utf8_make_valid(g_str_equal(fields[2], "none") ? "" : fields[2], -1)};
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

gboolean slurm_node_is_registered(const SlurmNode *node)
{
    return !strchr(node->state, '*') && !g_str_has_prefix(node->state, "unk") &&
           !g_str_has_prefix(node->state, "down");
}

gboolean slurm_node_takes_jobs(const SlurmNode *node)
{
    return g_regex_match_simple("^(idle|mixed|allocated|completing|planned|reserved|maint)[-+$]?$",
                                node->state, 0, 0);
}

gboolean slurm_node_is_drained(const SlurmNode *node)
{
    return g_str_has_prefix(node->state, "drain") || g_str_has_prefix(node->state, "inval");
}

gboolean slurm_set_nodes(char **env, const char *nodes, const char *state, const char *reason,
                         GError **error)
{
    g_autofree char *which = g_strconcat("NodeName=", nodes, NULL);
    g_autofree char *what = g_strconcat("State=", state, NULL);
    /* scontrol drops quotes around a reason, and sinfo prints one on a line. */
    g_autofree char *why =
        reason ? g_strdelimit(g_strdup_printf("Reason=\"%s\"", reason), "\r\n", ' ') : NULL;
    return order(env, WORDS("scontrol", "update", which, what, why), error);
}

gboolean slurm_set_down(char **env, const char *node, const char *reason, GError **error)
{
    g_autoptr(GPtrArray) found = slurm_list_nodes(env, node, error);
    const SlurmNode *known = found && found->len ? found->pdata[0] : NULL;
    return found &&
           slurm_set_nodes(env, node, "DOWN",
                           known && slurm_node_is_drained(known) ? known->reason : reason, error);
}

static void job_free(gpointer data)
{
    SlurmJob *job = data;
    g_free(job->id);
    g_free(job->user);
    g_free(job->partitions);
    g_ptr_array_unref(job->nodes);
    g_free(job);
}

guint64 slurm_read_limit(const char *text)
{
    /* squeue leaves out the hours when there are none. */
    g_autofree char *whole =
        g_strconcat(strchr(text, ':') == strrchr(text, ':') ? "0:" : "", text, NULL);
    guint64 seconds = 0;
    return duration_parse(whole, &seconds, NULL) ? seconds : 0;
}

GPtrArray *slurm_list_jobs(char **env, const char *on, GError **error)
{
    g_autoptr(GPtrArray) lines =
        call(env, WORDS("squeue", "-ah", "--format=%i|%u|%P|%l|%N", on ? "--nodelist" : NULL, on),
             error);
    if (!lines)
        return NULL;
    GPtrArray *jobs = g_ptr_array_new_with_free_func(job_free);
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", 5);
        if (g_strv_length(fields) < 5)
            continue;
        SlurmJob *job = g_new(SlurmJob, 1);
        *job = (SlurmJob){g_strdup(fields[0]), g_strdup(fields[1]), g_strdup(fields[2]),
                          words_new(), slurm_read_limit(fields[3])};
        if (*fields[4])
            hostlist_expand(fields[4], JOB_NODES_MAX, job->nodes, NULL);
        g_ptr_array_add(jobs, job);
    }
    return jobs;
}

static GPtrArray *list_jobs(char **env, const char *states, GError **error)
{
    return call(env, WORDS("squeue", "-ahr", "--format=%A", "--states", states), error);
}

gboolean slurm_count_jobs(char **env, SlurmQueue *queue, GError **error)
{
    g_autoptr(GPtrArray) states = call(env, WORDS("squeue", "-ahr", "--format=%t"), error);
    for (guint i = 0; states && i < states->len; i++) {
        queue->running += g_str_equal(states->pdata[i], "R");
        queue->pending += g_str_equal(states->pdata[i], "PD");
    }
    return states != NULL;
}

GPtrArray *slurm_list_partitions(char **env, gboolean up, GError **error)
{
    g_autoptr(GPtrArray) lines = call(env, WORDS("sinfo", "-ah", "--format=%a %R"), error);
    GPtrArray *names = lines ? words_new() : NULL;
    for (guint i = 0; lines && i < lines->len; i++) {
        const char *blank = strchr(lines->pdata[i], ' ');
        if (blank && g_str_has_prefix(lines->pdata[i], "up ") == up)
            words_add(names, "%s", blank + 1);
    }
    return names;
}

gboolean slurm_set_partitions(char **env, const GPtrArray *names, gboolean up, GError **error)
{
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *which = g_strconcat("PartitionName=", names->pdata[i], NULL);
        if (!order(env, WORDS("scontrol", "update", which, up ? "State=UP" : "State=DOWN"), error))
            return FALSE;
    }
    return TRUE;
}

/* Gives the running jobs' ids to a command. It fails for each job that it does not apply to, so
 * only the jobs that are left tell whether it worked. Returns how many there were. */
static guint apply_to_running(char **env, const char *command, const char *verb)
{
    g_autoptr(GPtrArray) ids =
        call(env, WORDS("squeue", "-ahr", "--format=%i", "--states=RUNNING,SUSPENDED,CONFIGURING"),
             NULL);
    for (guint first = 0; ids && first < ids->len; first += IDS_PER_CALL) {
        g_autoptr(GPtrArray) argv = words_new();
        words_add(argv, "%s", command);
        words_add(argv, "%s", verb);
        for (guint i = first; i < MIN(first + IDS_PER_CALL, ids->len); i++)
            words_add(argv, "%s", words_of(ids)[i]);
        order(env, words_of(argv), NULL);
    }
    return ids ? ids->len : 0;
}

gboolean slurm_vacate(char **env, guint *moved, GError **error)
{
    g_autoptr(GPtrArray) open = slurm_list_partitions(env, TRUE, error);
    if (!open || !slurm_set_partitions(env, open, FALSE, error))
        return FALSE;
    *moved = apply_to_running(env, "scontrol", "requeue");
    if (*moved)
        apply_to_running(env, "scancel", "--quiet");
    for (Wait wait = wait_begin(VACATE_TIMEOUT); wait_again(&wait);) {
        g_autoptr(GPtrArray) left = list_jobs(env, "RUNNING,SUSPENDED,COMPLETING", error);
        if (!left || !left->len)
            return left != NULL;
    }
    return error_fail(error, "some jobs did not end within %d s", VACATE_TIMEOUT);
}
