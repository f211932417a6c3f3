#include "slurm/ping.h"

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"
#include "slurm/ask.h"

#define ANSWER_TIMEOUT 5
#define CONFIG_TIMEOUT 15
/* Three hundred silent nodes take three timeouts. */
#define PARALLEL_QUERIES 100

typedef struct {
    const char *name;
    gboolean has_answered;
} Query;

/* A bare connection would be cheaper, but the kernel accepts one for a slurmd that hangs, and
 * slurmd logs each as an error. */
static void run_query(gpointer data, gpointer env)
{
    Query *query = data;
    g_auto(GStrv) own = g_environ_setenv(g_strdupv(env), "SLURMD_NODENAME", query->name, TRUE);
    g_autofree char *printed =
        ask_text(own, WORDS("scontrol", "show", "slurmd"), ANSWER_TIMEOUT, NULL);
    /* scontrol can exit with 0 after a failure. */
    query->has_answered = printed && text_matches(printed, "(?m)^Slurmd PID +=");
}

GPtrArray *ping_list_silent_nodes(char **env, const GPtrArray *names)
{
    g_autofree Query *queries = g_new0(Query, names->len + 1);
    GThreadPool *pool = g_thread_pool_new(run_query, env, PARALLEL_QUERIES, FALSE, NULL);
    for (guint i = 0; i < names->len; i++) {
        queries[i].name = names->pdata[i];
        g_thread_pool_push(pool, &queries[i], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    GPtrArray *silent = words_new();
    for (guint i = 0; i < names->len; i++)
        if (!queries[i].has_answered)
            words_add(silent, "%s", queries[i].name);
    return silent;
}

gboolean ping_check_build(char **env, GError **error)
{
    g_autofree char *config =
        ask_text(env, WORDS("scontrol", "show", "config"), CONFIG_TIMEOUT, error);
    if (!config)
        return FALSE;
    if (!text_matches(config, "(?m)^MULTIPLE_SLURMD += Yes"))
        return error_fail(error, "this Slurm was built without --enable-multiple-slurmd, so it "
                                 "cannot probe other nodes; install the distribution's build");
    return TRUE;
}

gboolean ping_controller(char **env)
{
    g_autofree char *printed = ask_text(env, WORDS("scontrol", "ping"), ANSWER_TIMEOUT, NULL);
    return printed && text_matches(printed, " is UP\\b");
}
