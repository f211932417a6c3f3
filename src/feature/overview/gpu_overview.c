#include "feature/overview/gpu_overview.h"

#include "feature/history/history.h"
#include "feature/limits/limit_table.h"
#include "feature/overview/gpu_holders.h"
#include "feature/overview/gpu_offers.h"
#include "feature/overview/gpu_rows.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/listening_sockets.h"
#include "lib/base/reader.h"
#include "lib/rpc/client.h"
#include "lib/slurm/gpu_queue.h"
#include "lib/slurm/portal_queries.h"
#include "lib/slurm/reservations.h"
#include "lib/slurm/user_accounts.h"

#define CONTROLLER_TIMEOUT 8
#define HISTORY_TIMEOUT 5

/* A long queue takes longer to read than all the rest, so the questions are asked side by side. */
typedef struct {
    const Instance *instance;
    char **env;
    GError *queue_error;
} Questions;

static gpointer ask_queue(gpointer data)
{
    Questions *questions = data;
    return gpu_queue_read(questions->env, &questions->queue_error);
}

static gpointer ask_history(gpointer data)
{
    rpc_limit_wait(HISTORY_TIMEOUT);
    return history_latest(((const Questions *)data)->instance, NULL);
}

static void facts_clear(GpuFacts *facts)
{
    json_decref(facts->nodes);
    json_decref(facts->queue);
    json_decref(facts->latest);
    g_clear_pointer(&facts->reservations, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuFacts, facts_clear)

/* Asks for all but the queue and the samples. *ACCOUNTS gets those of USER, unless that is NULL. */
static gboolean ask_rest(char **env, GpuFacts *facts, const char *user, json_t **accounts,
                         GError **error)
{
    facts->nodes = slurm_query_nodes_in_detail(env, error);
    if (!facts->nodes)
        return FALSE;
    facts->reservations = reservations_list_within(env, CONTROLLER_TIMEOUT, error);
    if (!facts->reservations)
        return FALSE;
    if (!user)
        return TRUE;
    /* PrivateData can close this list, and the GPUs are still worth showing. */
    *accounts = user_accounts_list(env, user, NULL);
    return TRUE;
}

static json_t *fail_silent(const GError *cause, GError **error)
{
    g_set_error(
        error, TARN_ERROR, TARN_ERROR_UNREACHABLE,
        READER_ENDING("Slurm's controller does not say who has the GPUs; running jobs go on",
                      ", and 'tarn status' says more%s%s", ""),
        cause ? "\n" : "", cause ? cause->message : "");
    return NULL;
}

/* A job stays off its GPUs if Slurm does not answer this, and those are shown as used. */
static void add_holders(const GpuFacts *facts, char **env, json_t *by_node)
{
    g_autoptr(json_t) unplaced = gpu_holders_deduce(facts, by_node);
    if (!json_array_size(unplaced))
        return;
    g_autoptr(json_t) units = gpu_queue_ask_units(env, unplaced, NULL);
    gpu_holders_assign(facts, by_node, unplaced, units);
}

json_t *gpu_overview_take_for(const Instance *instance, const Site *site, const char *user,
                              const char *type, GError **error)
{
    const Machine *machine = instance->machine;
    /* Slurm's commands would spend many seconds on a controller that is known to be down. */
    if (machine->is_head && !listening_on_tcp(machine->controller_port))
        return fail_silent(NULL, error);
    g_auto(GStrv) env = instance_plain_environment(instance);
    Questions questions = {instance, env, NULL};
    GThread *queue = g_thread_new("queue", ask_queue, &questions);
    GThread *history = g_thread_new("history", ask_history, &questions);
    g_auto(GpuFacts) facts = {.site = site, .machine = machine, .now = clock_now()};
    g_autoptr(json_t) accounts = NULL;
    g_autoptr(GError) failure = NULL;
    gboolean has_rest = ask_rest(env, &facts, user, &accounts, &failure);
    facts.latest = g_thread_join(history);
    g_autoptr(json_t) by_node = has_rest ? gpu_rows_make(&facts) : NULL;
    facts.queue = g_thread_join(queue);
    g_autoptr(GError) queue_error = questions.queue_error;
    if (!has_rest || !facts.queue)
        return fail_silent(failure ? failure : queue_error, error);

    add_holders(&facts, env, by_node);
    gpu_rows_mark_booked(&facts, by_node);
    json_t *overview =
        json_pack("{sI sO}", "at", facts.now, "waiting", json_object_get(facts.queue, "waiting"));
    if (accounts) {
        g_autoptr(GPtrArray) rules = limit_table_load_rules(machine);
        json_object_update_new(
            overview, gpu_offers_find(&facts, &(GpuAsker){user, accounts, rules, type}, by_node));
    }
    json_object_set_new(overview, "gpus", gpu_rows_flatten(by_node));
    return overview;
}

json_t *gpu_overview_take(const Instance *instance, const Site *site, GError **error)
{
    return gpu_overview_take_for(instance, site, NULL, NULL, error);
}
