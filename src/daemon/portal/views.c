/* This module answers the routes for jobs and nodes from what the pollers last saw. */
#include "daemon/portal/portal_parts.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"

#include <string.h>

#define PAGE_DEFAULT 50
#define PAGE_MAX 1000

json_t *views_get_snapshot(const PortalServer *server, GError **error)
{
    g_autoptr(json_t) snapshot = poller_get(server->queue);
    if (json_object_get(snapshot, "jobs"))
        return g_steal_pointer(&snapshot);
    return http_fail(
        error, TARN_ERROR_UNREACHABLE,
        "Slurm's controller does not answer. Running jobs go on; the status page says more");
}

static gboolean is_part_of(const char *id, const char *whole)
{
    return g_str_has_prefix(id, whole) && !g_ascii_isdigit(id[strlen(whole)]);
}

json_t *views_jobs(HttpCall *call, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT, error);
    gint64 limit = http_number(call, "limit", PAGE_DEFAULT, PAGE_MAX, error);
    gboolean wants_all = json_object_get(call->args, "all") != NULL;
    if (*error)
        return NULL;
    if (wants_all && !object_flag(call->who, "administrator"))
        return http_fail(error, TARN_ERROR_DENIED, "only an administrator sees everyone's jobs");
    g_autoptr(json_t) snapshot = views_get_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    const json_t *jobs = wants_all ? json_object_get(snapshot, "all")
                                   : json_object_get(json_object_get(snapshot, "jobs"),
                                                     object_text(call->who, "user"));
    const char *state = http_arg(call, "state");
    const char *prefix = http_arg(call, "name");
    const char *id = http_arg(call, "id");
    gboolean is_filtered = *state || *prefix || *id;
    json_t *page = json_array();
    json_t *tasks = *id ? json_object() : NULL;
    gint64 total = is_filtered ? 0 : offset;
    for (size_t i = total; i < json_array_size(jobs) && (is_filtered || total < offset + limit);
         i++) {
        json_t *job = json_array_get(jobs, i);
        if ((*state && g_ascii_strcasecmp(object_text(job, "state"), state) != 0) ||
            (*prefix && !g_str_has_prefix(object_text(job, "name"), prefix)) ||
            (*id && !is_part_of(object_text(job, "id"), id)))
            continue;
        if (total >= offset && total < offset + limit)
            json_array_append(page, job);
        if (tasks)
            arrays_tally(tasks, object_text(job, "state"), object_number(job, "tasks"));
        total++;
    }
    return json_pack("{sO sI so so*}", "at", json_object_get(snapshot, "at"), "total",
                     is_filtered ? (json_int_t)total : (json_int_t)json_array_size(jobs), "jobs",
                     page, "tasks", tasks);
}

json_t *views_nodes(HttpCall *call, GError **error)
{
    g_autoptr(json_t) snapshot = views_get_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    json_t *view = json_object();
    for (const char *const *key = WORDS("at", "nodes", "gpus", "slices", "partitions"); *key; key++)
        json_object_set(view, *key, json_object_get(snapshot, *key));
    return view;
}
