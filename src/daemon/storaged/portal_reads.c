#include "daemon/storaged/portal_reads.h"

#include "feature/overview/gpu_overview.h"
#include "lib/slurm/control.h"
#include "lib/slurm/portal_queries.h"

static json_t *wrap(json_t *rows)
{
    return rows ? json_pack("{so}", "rows", rows) : NULL;
}

json_t *portal_reads_jobs(const StoragedCall *call, G_GNUC_UNUSED const void *data, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    return wrap(slurm_query_jobs(env, error));
}

json_t *portal_reads_nodes(const StoragedCall *call, G_GNUC_UNUSED const void *data, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    return wrap(slurm_query_nodes(env, error));
}

json_t *portal_reads_closed(const StoragedCall *call, G_GNUC_UNUSED const void *data,
                            GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    g_autoptr(GPtrArray) names = slurm_list_partitions(env, FALSE, error);
    return names ? wrap(object_from_words(names)) : NULL;
}

json_t *portal_reads_gpus(const StoragedCall *call, G_GNUC_UNUSED const void *data, GError **error)
{
    g_autoptr(Site) site = instance_load_site(call->instance, error);
    if (!site)
        return NULL;
    return gpu_overview_take(call->instance, site, error);
}
