#include "cluster/budgets.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/words.h"
#include "people/budget.h"
#include "slurm/accounting.h"
#include "slurm/usage.h"

#define TABLE TARGET_ETC "/budgets.lua"

/* For each project with a budget: the period's "start", and the "minutes" used from there "until" a
 * day or two ago. It spares each round a reading of the whole period. */
#define LEDGER "budgets.json"
#define LEDGER_FORMAT 1

/* A limit that is within this part of what remains is left alone: Slurm logs each change for good.
 */
#define TOLERANCE 0.002

typedef struct {
    const Site *site;
    char **env;
    gint64 now;
    gint64 horizon;
    json_t *periods; /* as in the ledger, with the "allowed" and the "recent" minutes */
} Reckoning;

static void add_minutes(json_t *period, const char *key, const UsageRun *run)
{
    gint64 seconds = run->end - MAX(run->start, object_number(period, "start"));
    json_object_set_new(period, key,
                        json_real(json_number_value(json_object_get(period, key)) +
                                  run->gpus * (double)MAX(seconds, 0) / 60));
}

static void take_old(const UsageRun *run, gpointer periods)
{
    add_minutes(json_object_get(periods, run->account), "minutes", run);
}

static void take_recent(const UsageRun *run, gpointer periods)
{
    add_minutes(json_object_get(periods, run->account), "recent", run);
}

static gboolean reckon(const Reckoning *reckoning, const json_t *census, const json_t *known,
                       GError **error)
{
    g_autoptr(GPtrArray) all = words_new();
    g_autoptr(GPtrArray) stale = words_new();
    gint64 earliest = reckoning->now;
    const char *name = NULL;
    json_t *project = NULL;
    json_object_foreach (census_projects(census), name, project) {
        if (!json_object_get(project, "budget") || !object_flag(project, "open"))
            continue;
        Budget budget = budget_at(json_object_get(project, "budget"), reckoning->now);
        const json_t *old = json_object_get(known, name);
        gboolean holds = object_number(old, "start") == budget.start &&
                         object_number(old, "until") == reckoning->horizon;
        json_object_set_new(
            reckoning->periods, name,
            json_pack("{sI sI sI sf}", "start", (json_int_t)budget.start, "until",
                      (json_int_t)reckoning->horizon, "allowed", (json_int_t)budget.minutes,
                      "minutes", holds ? json_number_value(json_object_get(old, "minutes")) : 0.0));
        words_add(all, "%s", name);
        if (!holds) {
            words_add(stale, "%s", name);
            earliest = MIN(earliest, budget.start);
        }
    }
    return usage_read(reckoning->env,
                      &(UsageQuery){reckoning->site, stale, earliest, reckoning->horizon, take_old,
                                    reckoning->periods},
                      error) &&
           usage_read(reckoning->env,
                      &(UsageQuery){reckoning->site, all, reckoning->horizon, reckoning->now,
                                    take_recent, reckoning->periods},
                      error);
}

/* ROOM is in the counter's own minutes; a negative one lifts the limit. */
static void set_limit(GString *commands, const char *account, const char *resource,
                      const json_t *counter, double room)
{
    gint64 present = object_number(counter, "limit");
    gint64 wanted = room < 0 ? -1 : object_number(counter, "used") + (gint64)room;
    if (counter && (present < 0 || wanted < 0 ? present != wanted
                                              : (double)ABS(wanted - present) > room * TOLERANCE))
        g_string_append_printf(
            commands, "modify account where Name=%s set GrpTRESMins=gres/%s=%" G_GINT64_FORMAT "\n",
            account, resource, wanted);
}

static void limit_project(const Reckoning *reckoning, const char *name, const json_t *counters,
                          GString *commands, json_t *balances)
{
    const json_t *period = json_object_get(reckoning->periods, name);
    const json_t *gpu = json_object_get(counters, "gpu");
    const json_t *shard = json_object_get(counters, "shard");
    double rate = usage_shard_rate(reckoning->site, NULL);
    double used = json_number_value(json_object_get(period, "minutes")) +
                  json_number_value(json_object_get(period, "recent"));
    double left = MAX((double)object_number(period, "allowed") - used, 0);
    double held_whole = (double)object_number(gpu, "held");
    double held_shared = (double)object_number(shard, "held") * rate;
    set_limit(commands, name, "gpu", gpu, period ? MAX(left - held_shared, 0) : -1);
    if (rate > 0)
        set_limit(commands, name, "shard", shard, period ? MAX(left - held_whole, 0) / rate : -1);
    if (period)
        json_object_set_new(balances, name,
                            json_pack("{sI sf sf}", "total",
                                      (json_int_t)object_number(period, "allowed"), "left", left,
                                      "held", held_whole + held_shared));
}

/* For the job filter in the controller, and for the one in `tarn check`. */
static gboolean publish(const Instance *instance, json_t *balances, GError **error)
{
    g_autoptr(GString) table = g_string_new("-- Written by tarn.\nreturn {\n");
    const char *name = NULL;
    json_t *balance = NULL;
    json_object_foreach (balances, name, balance)
        g_string_append_printf(
            table, "    [\"%s\"] = {total = %" G_GINT64_FORMAT ", left = %.3f, held = %.3f},\n",
            name, object_number(balance, "total"),
            json_number_value(json_object_get(balance, "left")),
            json_number_value(json_object_get(balance, "held")));
    g_autofree char *table_path = instance_path(instance, TABLE);
    g_autofree char *path = instance_path(instance, BUDGETS_BALANCES);
    g_autofree char *text = json_dumps(balances, JSON_COMPACT);
    return files_update(table_path, g_string_append(table, "}\n")->str, 0644, NULL, error) &&
           files_update(path, text, 0644, NULL, error);
}

static gboolean has_budgets(const json_t *census)
{
    const char *name = NULL;
    json_t *project = NULL;
    json_object_foreach (census_projects(census), name, project)
        if (json_object_get(project, "budget"))
            return TRUE;
    return FALSE;
}

gboolean budgets_enforce(const Instance *instance, const Site *site, const json_t *census,
                         GError **error)
{
    g_autofree char *path = instance_path(instance, LEDGER);
    g_autoptr(json_t) ledger = files_load_json(path, LEDGER_FORMAT, NULL);
    json_t *known = json_object_get(ledger, "projects");
    if (!json_object_size(known) && !has_budgets(census))
        return TRUE;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) periods = json_object();
    gint64 now = clock_now();
    Reckoning reckoning = {site, env, now, (now / (gint64)DURATION_DAY - 1) * (gint64)DURATION_DAY,
                           periods};
    /* In this order, a job that ends in between is counted twice for a round, not missed. */
    g_autoptr(json_t) counters = usage_counters(env, error);
    if (!counters || !reckon(&reckoning, census, known, error))
        return FALSE;

    g_autoptr(GString) commands = g_string_new(NULL);
    g_autoptr(json_t) balances = json_object();
    const char *name = NULL;
    json_t *project = NULL;
    json_object_foreach (census_projects(census), name, project) {
        if (json_object_get(periods, name) || json_object_get(known, name))
            limit_project(&reckoning, name, json_object_get(counters, name), commands, balances);
        json_object_del(json_object_get(periods, name), "recent");
    }
    g_autoptr(json_t) next = json_pack("{sO}", "projects", periods);
    return accounting_apply(env, commands->str, error) && publish(instance, balances, error) &&
           (json_equal(known, periods) || files_save_json(path, LEDGER_FORMAT, next, error));
}
