#include "slurm/control.h"

#include "base/error.h"
#include "base/run.h"
#include "base/wait.h"
#include "base/words.h"

#include <string.h>

#define CALL_TIMEOUT 30
#define VACATE_TIMEOUT 45 /* Slurm's KillWait is 30 s */
#define IDS_PER_CALL 1000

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
    return g_regex_match_simple("^(idle|mixed|allocated|completing|planned|reserved)[+-]?$",
                                node->state, 0, 0);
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

static gboolean close_partitions(char **env, GError **error)
{
    g_autoptr(GPtrArray) names = call(env, WORDS("sinfo", "-ah", "--format=%R"), error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *which = g_strconcat("PartitionName=", names->pdata[i], NULL);
        if (!order(env, WORDS("scontrol", "update", which, "State=DOWN"), error))
            return FALSE;
    }
    return names != NULL;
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
    if (!close_partitions(env, error))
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
