#include "feature/history/history.h"

#include "lib/history/requests.h"
#include "lib/rpc/client.h"

#include <sys/stat.h>
#include <unistd.h>

/* Root does not open a file that accountd can write, so this goes by the owner and not by access.
 */
static gboolean is_own_file(const Instance *instance)
{
    g_autofree char *directory = instance_path(instance, STATE_HISTORY);
    struct stat status;
    if (instance->machine && !instance->machine->is_head)
        return FALSE;
    return stat(directory, &status) == 0 && status.st_uid == geteuid();
}

json_t *history_ask(const Instance *instance, const char *request, json_t *args, GError **error)
{
    g_autoptr(json_t) owned = args;
    if (is_own_file(instance))
        return history_requests_answer(instance, request, args, NULL, error);
    g_autofree char *verb = g_strconcat("history ", request, NULL);
    return rpc_accountd(instance, verb, g_steal_pointer(&owned), error);
}

static json_t *pack_range(const char *node, gint64 from, gint64 until)
{
    return json_pack("{ss* sI sI}", "node", node, "from", (json_int_t)from, "until",
                     (json_int_t)until);
}

json_t *history_latest(const Instance *instance, GError **error)
{
    return history_ask(instance, "latest", NULL, error);
}

json_t *history_series(const Instance *instance, const HistoryQuery *query, GError **error)
{
    json_t *args = pack_range(query->node, query->from, query->until);
    json_object_update_new(args, json_pack("{ss* ss* ss* sI sb}", "kind", query->kind, "name",
                                           query->name, "type", query->type, "points",
                                           (json_int_t)query->points, "combine", query->combine));
    return history_ask(instance, "series", args, error);
}

json_t *history_totals(const Instance *instance, const char *kind, json_t *edges, GError **error)
{
    return history_ask(instance, "totals", json_pack("{ss sO}", "kind", kind, "edges", edges),
                       error);
}

json_t *history_events(const Instance *instance, const char *node, gint64 from, gint64 until,
                       GError **error)
{
    return history_ask(instance, "events", pack_range(node, from, until), error);
}

json_t *history_outages(const Instance *instance, const char *node, gint64 from, gint64 until,
                        GError **error)
{
    return history_ask(instance, "outages", pack_range(node, from, until), error);
}

json_t *history_job(const Instance *instance, gint64 job, gint64 from, gint64 until, gint64 points,
                    GError **error)
{
    json_t *args = pack_range(NULL, from, until);
    json_object_set_new(args, "job", json_integer(job));
    json_object_set_new(args, "points", json_integer(points));
    return history_ask(instance, "job", args, error);
}

json_t *history_jobs(const Instance *instance, const char *node, gint64 from, gint64 until,
                     GError **error)
{
    return history_ask(instance, "jobs", pack_range(node, from, until), error);
}

json_t *history_put(const Instance *instance, json_t *delivery, GError **error)
{
    return history_ask(instance, "put", delivery, error);
}
