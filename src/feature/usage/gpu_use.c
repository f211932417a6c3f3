#include "feature/usage/gpu_use.h"

#include "lib/base/clock.h"
#include "lib/rpc/client.h"
#include "lib/store/gpu_runs.h"

#include <unistd.h>

static Store *open_own(const Instance *instance, gboolean writes)
{
    g_autofree char *path = instance_path(instance, STATE_OWN_STORE);
    if (!writes && access(path, F_OK) < 0)
        return NULL;
    Store *store = store_open(path, NULL);
    if (store)
        store_begin(store, writes);
    return store;
}

json_t *gpu_use_report(const Instance *instance, json_t *run)
{
    if (instance->machine->platform->has_root_daemons)
        return rpc_accountd(instance, "gpu record", json_incref(run), NULL);
    g_autoptr(Store) store = open_own(instance, TRUE);
    if (!store)
        return NULL;
    g_autoptr(json_t) reply = gpu_runs_put(store, run, clock_now());
    if (!store_commit(store, NULL))
        return NULL;
    return g_steal_pointer(&reply);
}

json_t *gpu_use_of(const Instance *instance, json_t *jobs)
{
    if (instance->machine->platform->has_root_daemons)
        return rpc_accountd(instance, "gpu runs", json_pack("{sO}", "jobs", jobs), NULL);
    g_autoptr(Store) store = open_own(instance, FALSE);
    if (!store)
        return NULL;
    return json_incref(gpu_runs_of(store, jobs, NULL));
}
