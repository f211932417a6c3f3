/* This module works out the state of each service and of the whole cluster, from what the pollers
 * last saw. */
#include "daemon/portal/portal_parts.h"
#include "feature/gpus/gpu_outages.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#define GPUS_NAMED 3
#define ALL_OWNED SITE_OWNED_PREFIX "*"

static json_t *make_service(const char *name, const char *title, const char *state,
                            const char *detail)
{
    return json_pack("{ss ss ss ss}", "name", name, "title", title, "state", state, "detail",
                     detail);
}

/* Anyone can read the status, and such a partition has the name of a project. */
static gboolean is_owned(const json_t *partition)
{
    return g_str_has_prefix(object_text(partition, "name"), SITE_OWNED_PREFIX);
}

static void add_partition(json_t *sum, const json_t *partition)
{
    for (const char *const *key = WORDS("nodes", "running", "waiting"); *key; key++)
        json_object_set_new(
            sum, *key, json_integer(object_number(sum, *key) + object_number(partition, *key)));
    if (object_flag(partition, "open"))
        json_object_set_new(sum, "open", json_true());
    /* The wait is an upper bound, so it is the longest, and unknown if any is. */
    json_t *wait = json_object_get(partition, "wait_seconds");
    const json_t *longest = json_object_get(sum, "wait_seconds");
    if (json_is_integer(longest) &&
        (!json_is_integer(wait) || json_integer_value(wait) > json_integer_value(longest)))
        json_object_set(sum, "wait_seconds", wait);
}

/* Returns the snapshot's partitions, with one row for all that projects own. */
static json_t *list_public_partitions(const json_t *snapshot)
{
    const json_t *all = json_object_get(snapshot, "partitions");
    json_t *shown = json_array();
    json_t *owned = NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *partition = json_array_get(all, i);
        if (!is_owned(partition)) {
            json_array_append(shown, partition);
        } else if (owned) {
            add_partition(owned, partition);
        } else {
            owned = json_deep_copy(partition);
            json_object_set_new(owned, "name", json_string(ALL_OWNED));
            json_array_append_new(shown, owned);
        }
    }
    return shown;
}

static json_t *describe_scheduler(const json_t *snapshot)
{
    if (!snapshot)
        return make_service("scheduler", "Scheduler", "unknown", "Slurm has not answered yet.");
    if (!json_object_get(snapshot, "jobs"))
        return make_service("scheduler", "Scheduler", "down",
                            "Slurm does not answer. Running jobs go on; none can be submitted.");
    const json_t *partitions = json_object_get(snapshot, "partitions");
    g_autoptr(GPtrArray) closed = words_new();
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *partition = json_array_get(partitions, i);
        const char *name =
            is_owned(partition) ? "a project's own partition" : object_text(partition, "name");
        if (!object_flag(partition, "open") && !words_contain(closed, name))
            words_add(closed, "%s", name);
    }
    g_autofree char *names = words_join(closed, ", ");
    g_autofree char *detail = g_strdup_printf("No job starts in %s.", names);
    return make_service("scheduler", "Scheduler", closed->len ? "degraded" : "up",
                        closed->len ? detail : "");
}

/* A node that has not joined is no fault, so it is not counted. */
static gboolean is_present(const json_t *node)
{
    return !g_strv_contains(WORDS(MACHINE_NOT_LIVE, MACHINE_NOT_JOINED),
                            object_text(node, "reason"));
}

static GPtrArray *list_not_responding(const json_t *nodes)
{
    GPtrArray *names = words_new();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (is_present(node) && !object_flag(node, "responding"))
            words_add(names, "%s", object_text(node, "name"));
    }
    return names;
}

/* An administrator's reason is left out, since anyone can read the status. */
static json_t *list_gpus_out(const json_t *nodes, GString *detail)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *outages = json_object_get(json_array_get(nodes, i), "gpus_out");
        for (size_t j = 0; j < json_array_size(outages); j++) {
            const json_t *outage = json_array_get(outages, j);
            const char *node = object_text(outage, "node");
            guint index = object_number(outage, "index");
            json_array_append_new(gpus, json_pack("{ss si}", "node", node, "index", index));
            if (json_array_size(gpus) <= GPUS_NAMED)
                g_string_append_printf(detail, " GPU %u of %s %s.", index, node,
                                       gpu_outages_is_returning(outage)
                                           ? "returns when the node is next idle"
                                           : "is out of service");
        }
    }
    if (json_array_size(gpus) > GPUS_NAMED)
        g_string_append_printf(detail, " In all, %zu GPUs are out of service.",
                               json_array_size(gpus));
    return gpus;
}

static json_t *describe_nodes(const json_t *snapshot)
{
    const json_t *nodes = json_object_get(snapshot, "nodes");
    if (!nodes)
        return make_service("nodes", "Nodes", "unknown", "Not known while Slurm does not answer.");
    guint present = 0;
    guint working = 0;
    guint in_maintenance = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        present += is_present(node);
        working += object_flag(node, "works");
        in_maintenance += object_flag(node, "maintenance");
    }
    g_autoptr(GString) detail = g_string_new(NULL);
    g_string_printf(detail, "%u of %u take jobs.", working, present);
    if (in_maintenance)
        g_string_append_printf(detail, " %u in maintenance.", in_maintenance);
    g_autoptr(GPtrArray) silent = list_not_responding(nodes);
    g_autofree char *hosts = hostlist_compress(silent);
    if (silent->len)
        g_string_append_printf(detail, " %s %s not responding.", hosts,
                               silent->len > 1 ? "are" : "is");
    json_t *gpus_out = list_gpus_out(nodes, detail);
    const char *state = working ? "up" : "down";
    if (working + in_maintenance < present)
        state = working ? "degraded" : "down";
    else if (in_maintenance)
        state = "maintenance";
    json_t *service = make_service("nodes", "Nodes", state, detail->str);
    json_object_update_new(service, json_pack("{si si so so}", "working", working, "not_working",
                                              present - working - in_maintenance, "not_responding",
                                              object_from_words(silent), "gpus_out", gpus_out));
    return service;
}

json_t *views_list_services(const json_t *snapshot, const json_t *health)
{
    json_t *services = json_pack("[oo]", describe_scheduler(snapshot), describe_nodes(snapshot));
    g_autoptr(json_t) others = json_deep_copy(json_object_get(health, "services"));
    json_array_extend(services, others);
    return services;
}

static gboolean has_state(const json_t *services, const char *state)
{
    for (size_t i = 0; i < json_array_size(services); i++)
        if (g_str_equal(object_text(json_array_get(services, i), "state"), state))
            return TRUE;
    return FALSE;
}

/* The first of SERVICES is the scheduler. HEALTH is NULL until the others have been probed. */
static const char *cluster_state(const json_t *services, const json_t *health)
{
    if (g_str_equal(object_text(json_array_get(services, 0), "state"), "down"))
        return "down";
    if (has_state(services, "down") || has_state(services, "degraded"))
        return "degraded";
    if (has_state(services, "maintenance"))
        return "maintenance";
    return !health || has_state(services, "unknown") ? "unknown" : "up";
}

/* The incidents are read again whenever accountd's epoch changes, since an administrator who has
 * just posted a notice looks for it at once. */
static json_t *list_incidents(const PortalServer *server, const json_t *health)
{
    static GMutex lock;
    static json_t *cache;
    static char *cache_epoch;
    static gint64 cached_at;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    g_autofree char *epoch = auth_epoch(server);
    if (g_strcmp0(epoch, cache_epoch) != 0) {
        json_decref(cache);
        g_free(cache_epoch);
        cache = rpc_accountd(server->instance, "incident list", NULL, NULL);
        cache_epoch = g_steal_pointer(&epoch);
        cached_at = clock_now();
    }
    json_t *newest = cache && cached_at >= object_number(health, "at")
                         ? cache
                         : json_object_get(health, "incidents");
    return newest ? json_incref(newest) : json_array();
}

static json_t *or_empty(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? json_incref(json_object_get(object, key)) : json_array();
}

json_t *views_describe_status(const PortalServer *server, gboolean with_history)
{
    g_autoptr(json_t) snapshot = poller_get(server->queue);
    g_autoptr(json_t) health = poller_get(server->health);
    json_t *services = views_list_services(snapshot, health);
    for (size_t i = 0; with_history && i < json_array_size(services); i++) {
        json_t *service = json_array_get(services, i);
        json_object_set_new(service, "history",
                            uptime_of(server->instance, object_text(service, "name")));
    }
    g_autofree char *at = datetime_format_iso(
        snapshot && health ? MIN(object_number(snapshot, "at"), object_number(health, "at"))
                           : clock_now());
    return json_pack("{ss ss ss sb so so so so so so so}", "name", server->site->name, "state",
                     cluster_state(services, health), "at", at, "stand_in",
                     server->instance->machine->platform == &platform_emulated, "services",
                     services, "gpus", or_empty(snapshot, "gpus"), "slices",
                     or_empty(snapshot, "slices"), "partitions", list_public_partitions(snapshot),
                     "storage", or_empty(health, "storage"), "maintenance",
                     or_empty(health, "maintenance"), "incidents", list_incidents(server, health));
}

json_t *views_status(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    return views_describe_status(call->server, !json_object_get(call->args, "brief"));
}
