/* This module answers /room: what the caller's limits and bookings let them start. It works from
 * the last snapshot of the queue, and asks Slurm nothing. */
#include "daemon/portal/capacity.h"
#include "feature/booking/active_bookings.h"
#include "feature/limits/limit_table.h"
#include "feature/overview/user_partitions.h"
#include "feature/usage/balances.h"
#include "lib/base/words.h"
#include "lib/slurm/job_usage.h"

#define PROJECTS_MAX 100

/* Returns copies of the running jobs that count toward the caller's limits, and that they may see.
 */
static json_t *list_started(const HttpCall *call, const json_t *snapshot, const GPtrArray *projects)
{
    const json_t *all = json_object_get(snapshot, "all");
    gboolean sees_others = !views_hides(call, "job");
    json_t *started = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *job = json_array_get(all, i);
        if (g_str_equal(object_text(job, "state"), "RUNNING") &&
            (g_str_equal(object_text(job, "user"), object_text(call->who, "user")) ||
             (sees_others && words_contain(projects, object_text(job, "account")))))
            json_array_append_new(started, json_copy(job));
    }
    return started;
}

/* Returns the nodes of PARTITIONS, but for those that the caller could only borrow. */
static json_t *list_nodes(const Site *site, const json_t *snapshot, const json_t *partitions)
{
    g_autoptr(GPtrArray) names = words_new();
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const char *name = object_text(json_array_get(partitions, i), "name");
        if (site_find_partition(site, name)->kind != PARTITION_PREEMPTIBLE)
            words_add(names, "%s", name);
    }
    const json_t *all = json_object_get(snapshot, "nodes");
    json_t *nodes = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        gboolean is_usable = FALSE;
        for (const char *const *name = words_of(names); *name; name++)
            is_usable |= object_lists(json_array_get(all, i), "partitions", *name);
        if (is_usable)
            json_array_append(nodes, json_array_get(all, i));
    }
    return nodes;
}

/* Returns PROJECTS as user_accounts_list() would, from the balances that were last published. */
static json_t *list_accounts(const Instance *instance, const char *user, const GPtrArray *projects)
{
    g_autoptr(json_t) places = json_array();
    for (const char *const *project = words_of(projects); *project; project++)
        json_array_append_new(places, json_pack("{so}", "project", object_from_bytes(*project)));
    g_autoptr(json_t) balances = balances_of_user(instance, user, places);
    json_t *accounts = json_array();
    for (const char *const *project = words_of(projects); *project; project++) {
        json_t *account = json_pack("{so}", "account", object_from_bytes(*project));
        double minutes = 0;
        if (balances_find_free(balances, *project, &minutes))
            json_object_set_new(object_child(account, "minutes"), JOB_USAGE_WEIGHTED,
                                json_real(minutes * GPU_RATES_UNITS));
        json_array_append_new(accounts, account);
    }
    return accounts;
}

/* The caller names the projects. Every user can read the limits, balances and bookings of any
 * project. */
json_t *own_room_get(HttpCall *call, GError **error)
{
    const PortalServer *server = call->server;
    g_autoptr(GPtrArray) projects = words_split(http_arg(call, "projects"), ",");
    if (projects->len > PROJECTS_MAX)
        return http_fail(error, TARN_ERROR_USAGE, "name at most %d projects", PROJECTS_MAX);
    g_autoptr(json_t) snapshot = views_get_snapshot(server, error);
    if (!snapshot)
        return NULL;
    const char *user = object_text(call->who, "user");
    g_autoptr(GPtrArray) rules = limit_table_load_rules(server->instance->machine);
    g_autoptr(json_t) started = list_started(call, snapshot, projects);
    g_autoptr(json_t) accounts = list_accounts(server->instance, user, projects);
    json_t *partitions = user_partitions_list(
        (UserRequest){.site = server->site, .rules = rules, .started = started, .user = user},
        accounts);
    g_autoptr(json_t) nodes = list_nodes(server->site, snapshot, partitions);
    return json_pack("{so so so so}", "partitions", partitions, "gpus",
                     capacity_sum_types(nodes, "gpu_types"), "slices",
                     capacity_sum_types(nodes, "slice_types"), "bookings",
                     active_bookings_of(json_object_get(snapshot, "bookings"), user, projects));
}
