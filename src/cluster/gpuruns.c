#include "cluster/gpuruns.h"

#include "base/clock.h"
#include "cluster/gatecall.h"
#include "store/runs.h"

#include <unistd.h>

static Store *open_own(const Instance *instance, gboolean writes)
{
    g_autofree char *path = instance_path(instance, TARGET_OWN_STORE);
    Store *store = writes || access(path, F_OK) == 0 ? store_open(path, NULL) : NULL;
    if (store)
        store_begin(store, writes);
    return store;
}

json_t *gpuruns_report(const Instance *instance, json_t *run)
{
    if (!instance->target->owner)
        return gatecall(instance, "gpu record", json_incref(run), NULL);
    g_autoptr(Store) store = open_own(instance, TRUE);
    g_autoptr(json_t) reply = store ? runs_put(store, run, clock_now()) : NULL;
    return store && store_commit(store, NULL) ? g_steal_pointer(&reply) : NULL;
}

json_t *gpuruns_of(const Instance *instance, json_t *jobs)
{
    if (!instance->target->owner)
        return gatecall(instance, "gpu runs", json_pack("{sO}", "jobs", jobs), NULL);
    g_autoptr(Store) store = open_own(instance, FALSE);
    return store ? json_incref(runs_of(store, jobs, NULL)) : NULL;
}

json_t *gpuruns_totals(const Instance *instance, gint64 from, gint64 until)
{
    if (!instance->target->owner)
        return gatecall(instance, "gpu totals",
                        json_pack("{sI sI}", "from", (json_int_t)from, "until", (json_int_t)until),
                        NULL);
    g_autoptr(Store) store = open_own(instance, FALSE);
    return store ? json_incref(runs_totals(store, from, until, NULL)) : NULL;
}
