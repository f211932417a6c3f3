#include "daemon/portal/capacity.h"

#include "feature/booking/active_bookings.h"
#include "feature/health/node_probe.h"
#include "feature/overview/forecast.h"
#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/site/private_data.h"
#include "lib/slurm/backfill_plan.h"
#include "lib/slurm/control.h"
#include "lib/slurm/node_gres.h"
#include "lib/slurm/reservations.h"

#include <string.h>

#define TIMEOUT 8
/* This limit keeps the list of the planned jobs' numbers within one argument of a command. */
#define PLANS_MAX 5000

static void add_to(json_t *object, const char *key, gint64 amount)
{
    json_object_set_new(object, key, json_integer(object_number(object, key) + amount));
}

static GPtrArray *ask_closed_partitions(const PortalServer *server)
{
    if (!snapshot_needs_root(server))
        return slurm_list_partitions(server->env, FALSE, NULL);
    g_autoptr(json_t) reply = rpc_storaged(server->instance, "list closed partitions", NULL, NULL);
    if (!reply)
        return NULL;
    GPtrArray *names = words_new();
    object_to_words(json_object_get(reply, "rows"), names);
    return names;
}

static json_t *ask_plans(const PortalServer *server, const json_t *jobs)
{
    /* Slurm shows the portal no plan then, so a wait that depends on one is not known. */
    if (snapshot_needs_root(server) && site_hides(server->site, "job"))
        return json_object();
    g_autoptr(GPtrArray) planned = words_new();
    for (size_t i = json_array_size(jobs); i-- > 0 && planned->len < PLANS_MAX;) {
        const json_t *job = json_array_get(jobs, i);
        if (object_number(job, "start") && forecast_is_queued(job))
            words_add(planned, "%" G_GINT64_FORMAT, object_number(job, "number"));
    }
    return backfill_plan_list_nodes(server->env, planned, NULL);
}

static json_t *ask_booked_jobs(const PortalServer *server, const GPtrArray *reservations,
                               gint64 now)
{
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        if (reservation_is_partial(each) && each->start <= now)
            words_add(names, "%s", each->name);
    }
    json_t *booked = json_object();
    if (!names->len)
        return booked;
    g_autoptr(GPtrArray) jobs = reservations_list_jobs(server->env, NULL, NULL);
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const ReservationJob *job = jobs->pdata[i];
        if (words_contain(names, job->reservation))
            json_object_set_new(booked, job->id, json_true());
    }
    return booked;
}

/* Returns the time limit of the job whose wait is shown. That is the partition's default, unless
 * the default would select another partition. */
static gint64 choose_job_seconds(const Site *site, const Partition *partition)
{
    for (guint i = 0;
         partition->kind == PARTITION_BY_TIME && site->partitions->pdata[i] != partition; i++)
        if (partition->default_time.value <=
            ((const Partition *)site->partitions->pdata[i])->max_time.value)
            return (gint64)partition->max_time.value;
    return (gint64)partition->default_time.value;
}

static json_t *list_partitions(const ForecastInput *input, const Forecast *forecast)
{
    json_t *partitions = json_array();
    for (guint i = 0; i < input->site->partitions->len; i++) {
        const Partition *partition = input->site->partitions->pdata[i];
        gint64 seconds = choose_job_seconds(input->site, partition);
        gint64 start = forecast_start(forecast, partition, seconds);
        json_array_append_new(
            partitions,
            json_pack("{ss sb si si si sI so}", "name", partition->name, "open",
                      !words_contain(input->closed, partition->name), "nodes", 0, "running", 0,
                      "waiting", 0, "job_seconds", (json_int_t)seconds, "wait_seconds",
                      start == FORECAST_UNKNOWN ? json_null() : json_integer(start - input->now)));
    }
    return partitions;
}

static void count_in_partitions(json_t *partitions, const json_t *jobs, const json_t *nodes)
{
    g_autoptr(json_t) by_name = json_object();
    for (size_t i = 0; i < json_array_size(partitions); i++)
        json_object_set(by_name, object_text(json_array_get(partitions, i), "name"),
                        json_array_get(partitions, i));
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *names = json_object_get(node, "partitions");
        for (size_t j = 0; j < json_array_size(names) && object_flag(node, "works"); j++)
            add_to(json_object_get(by_name, json_string_value(json_array_get(names, j))), "nodes",
                   1);
    }
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        /* A job that waits in several partitions counts in the first, so that the counts add up. */
        const char *list = object_text(job, "partition");
        json_t *partition = json_object_getn(by_name, list, strcspn(list, ","));
        add_to(partition, "running", g_str_equal(object_text(job, "state"), "RUNNING"));
        if (g_str_equal(object_text(job, "state"), "PENDING"))
            add_to(partition, "waiting", object_number(job, "tasks"));
    }
}

static json_t *list_in_maintenance(const GPtrArray *reservations, gint64 now)
{
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        if (each->is_maintenance && each->start <= now)
            hostlist_expand(each->nodes, names->len + SITE_MAX_NODES, names, NULL);
    }
    json_t *set = json_object();
    for (const char *const *name = words_of(names); *name; name++)
        json_object_set_new(set, *name, json_true());
    return set;
}

static void annotate_node(json_t *node, const GPtrArray *silent, const json_t *in_maintenance,
                          const json_t *free_gpus)
{
    const char *name = object_text(node, "name");
    const char *reason = object_text(node, "reason");
    gboolean is_absent = g_strv_contains(WORDS(MACHINE_NOT_LIVE, MACHINE_NOT_JOINED), reason);
    gboolean is_silent = !is_absent && !object_flag(node, "works") &&
                         (words_contain(silent, name) || g_str_equal(reason, NODE_PROBE_REASON) ||
                          strchr(object_text(node, "state"), '*'));
    gboolean is_in_maintenance = !is_absent && object_flag(in_maintenance, name);
    g_autofree char *shown = is_silent ? node_probe_explain(reason) : g_strdup(reason);
    json_object_update_new(
        node,
        json_pack("{sI sb sb sb ss}", "free_gpus", (json_int_t)object_number(free_gpus, name),
                  "responding", !is_silent && !is_absent, "maintenance", is_in_maintenance, "works",
                  object_flag(node, "works") && !is_in_maintenance, "reason", shown));
}

/* Divides NODE's free GPUs among its types: first those that no job has, then those with shares. */
static void divide_free_gpus(json_t *node)
{
    const json_t *types = json_object_get(node, "gpu_types");
    gint64 left = object_number(node, "free_gpus");
    for (guint pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < json_array_size(types); i++) {
            json_t *type = json_array_get(types, i);
            gint64 most = object_number(type, "total") - object_number(type, "free");
            /* The last pass is for GPUs whose jobs would be preempted. */
            most -= pass < 2 ? object_number(type, "used") : 0;
            most -= pass < 1 ? object_number(type, "shared") : 0;
            gint64 more = CLAMP(most, 0, left);
            add_to(type, "free", more);
            left -= more;
        }
    }
}

static void note_free_slices(json_t *node, const json_t *free_slices)
{
    const json_t *types = json_object_get(node, "slice_types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        json_t *type = json_array_get(types, i);
        const json_t *by_node = json_object_get(free_slices, object_text(type, "type"));
        add_to(type, "free", object_number(by_node, object_text(node, "name")));
    }
}

json_t *capacity_sum_types(const json_t *nodes, const char *key)
{
    json_t *sums = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *types = json_object_get(node, key);
        for (size_t j = 0; j < json_array_size(types); j++) {
            const json_t *own = json_array_get(types, j);
            const char *name = object_text(own, "type");
            if (!node_gres_find(sums, name))
                json_array_append_new(sums, json_pack("{ss}", "type", name));
            json_t *sum = node_gres_find(sums, name);
            add_to(sum, "total", object_number(own, "total"));
            add_to(sum, "free", object_number(own, "free"));
            add_to(sum, "unavailable",
                   object_flag(node, "works") ? 0 : object_number(own, "total"));
        }
    }
    return sums;
}

json_t *capacity_describe(const PortalServer *server, const json_t *jobs, json_t *nodes, gint64 now)
{
    g_autoptr(GPtrArray) reservations = reservations_list_within(server->env, TIMEOUT, NULL);
    if (!reservations)
        return NULL;
    g_autoptr(GPtrArray) closed = ask_closed_partitions(server);
    if (!closed)
        return NULL;
    g_autoptr(json_t) plans = ask_plans(server, jobs);
    if (!plans)
        return NULL;
    g_autoptr(json_t) booked = ask_booked_jobs(server, reservations, now);
    const ForecastInput input = {
        server->site, nodes,        jobs,
        plans,        reservations, closed,
        now,          booked,       server->instance->machine->platform->has_other_users};
    g_autoptr(Forecast) forecast = forecast_new(&input);
    json_t *partitions = list_partitions(&input, forecast);
    g_autoptr(json_t) free_gpus = forecast_free_gpus(forecast);
    g_autoptr(json_t) free_slices = forecast_free_slices(forecast);
    g_autoptr(json_t) in_maintenance = list_in_maintenance(reservations, now);
    g_autoptr(GPtrArray) silent = node_probe_list_silent(server->instance);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        annotate_node(node, silent, in_maintenance, free_gpus);
        divide_free_gpus(node);
        note_free_slices(node, free_slices);
    }
    count_in_partitions(partitions, jobs, nodes);
    return json_pack("{so so so so}", "bookings",
                     active_bookings_list(server->site, reservations, now), "partitions",
                     partitions, "gpus", capacity_sum_types(nodes, "gpu_types"), "slices",
                     capacity_sum_types(nodes, "slice_types"));
}
