/* This module answers the routes for jobs and nodes from what the pollers last saw. */
#include "daemon/portal/portal_parts.h"
#include "feature/portal/job_list.h"
#include "lib/base/words.h"
#include "lib/site/private_data.h"

json_t *views_get_snapshot(const PortalServer *server, GError **error)
{
    g_autoptr(json_t) snapshot = poller_get(server->queue);
    if (json_object_get(snapshot, "jobs"))
        return g_steal_pointer(&snapshot);
    return http_fail(
        error, TARN_ERROR_UNREACHABLE,
        "Slurm's controller does not answer. Running jobs go on; the status page says more");
}

json_t *views_jobs(HttpCall *call, GError **error)
{
    gboolean wants_all = json_object_get(call->args, "all") != NULL;
    if (wants_all && !object_flag(call->who, "administrator"))
        return http_fail(error, TARN_ERROR_DENIED, "only an administrator sees everyone's jobs");
    g_autoptr(json_t) snapshot = views_get_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    const char *id = http_arg(call, "id");
    const json_t *lists = json_object_get(call->args, "arrays") && !*id
                              ? json_object_get(snapshot, "with_arrays")
                              : snapshot;
    const json_t *jobs =
        wants_all ? json_object_get(lists, "all")
                  : json_object_get(json_object_get(lists, "jobs"), object_text(call->who, "user"));
    json_t *page = job_list_page(jobs, call, id, error);
    json_object_set(page, "at", json_object_get(snapshot, "at"));
    return page;
}

gboolean views_hides(const HttpCall *call, const char *what)
{
    return !object_flag(call->who, "administrator") &&
           site_hides(((const PortalServer *)call->server)->site, what);
}

json_t *views_nodes(HttpCall *call, GError **error)
{
    g_autoptr(json_t) snapshot = views_get_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    json_t *view = json_object();
    for (const char *const *key = WORDS("at", "nodes", "gpus", "slices", "partitions"); *key; key++)
        json_object_set(view, *key, json_object_get(snapshot, *key));
    if (views_hides(call, "node"))
        json_object_set_new(view, "nodes", json_array());
    return view;
}
