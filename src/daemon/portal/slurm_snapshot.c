/* This module takes a snapshot of the queue and the nodes, as Slurm has them now. */
#include "daemon/portal/capacity.h"
#include "daemon/portal/gpus_out.h"
#include "feature/portal/job_list.h"
#include "lib/base/clock.h"
#include "lib/base/listening_sockets.h"
#include "lib/rpc/client.h"
#include "lib/site/private_data.h"
#include "lib/slurm/portal_queries.h"

/* Returns {all, jobs}, where the latter has each user's part of JOBS. */
static json_t *list_by_user(json_t *jobs)
{
    json_t *by_user = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        object_append(by_user, object_text(job, "user"), json_incref(job));
    }
    return json_pack("{sO so}", "all", jobs, "jobs", by_user);
}

/* Returns NULL if the controller stops answering. */
static json_t *build_snapshot(const PortalServer *server, json_t *jobs, json_t *nodes, gint64 now)
{
    gpus_out_annotate(server->instance, nodes);
    json_t *snapshot = capacity_describe(server, jobs, nodes, now);
    if (!snapshot)
        return NULL;
    json_t *owners = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        json_object_set(owners, object_text(job, "id"), json_object_get(job, "user"));
    }
    g_autoptr(json_t) joined = job_list_join_arrays(jobs);
    json_object_update_new(snapshot, list_by_user(jobs));
    json_object_update_new(snapshot,
                           json_pack("{sI so so sO}", "at", (json_int_t)now, "owners", owners,
                                     "with_arrays", list_by_user(joined), "nodes", nodes));
    return snapshot;
}

gboolean snapshot_needs_root(const PortalServer *server)
{
    return server->instance->machine->platform->has_root_daemons &&
           (site_hides(server->site, "job") || site_hides(server->site, "node"));
}

static json_t *ask(const PortalServer *server, const char *verb,
                   json_t *(*query)(char **, GError **))
{
    if (!snapshot_needs_root(server))
        return query(server->env, NULL);
    g_autoptr(json_t) reply = rpc_storaged(server->instance, verb, NULL, NULL);
    return json_incref(json_object_get(reply, "rows"));
}

static json_t *query_controller(const PortalServer *server, gint64 now)
{
    /* Slurm's commands would spend many seconds on a controller that is known to be down. */
    if (!listening_on_tcp(server->instance->machine->controller_port))
        return NULL;
    g_autoptr(json_t) nodes = ask(server, "list nodes", slurm_query_nodes);
    if (!nodes)
        return NULL;
    g_autoptr(json_t) jobs = ask(server, "list jobs", slurm_query_jobs);
    if (!jobs)
        return NULL;
    return build_snapshot(server, jobs, nodes, now);
}

json_t *snapshot_take(gpointer data)
{
    gint64 now = clock_now();
    json_t *snapshot = query_controller(data, now);
    if (snapshot)
        return snapshot;
    return json_pack("{sI ss}", "at", (json_int_t)now, "error",
                     "Slurm's controller does not answer");
}
