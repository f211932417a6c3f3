#include "feature/booking/active_bookings.h"

#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/site/job_defaults.h"
#include "lib/slurm/reservations.h"

static json_t *list_partitions(const Site *site, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        const char *name = partition->kind == PARTITION_BY_TIME ? "" : partition->name;
        const GPtrArray *own = site_partition_nodes(site, partition);
        for (guint j = 0; j < own->len && !words_contain(names, name); j++)
            if (g_ptr_array_find(nodes, own->pdata[j], NULL))
                words_add(names, "%s", name);
    }
    return object_from_words(names);
}

static json_t *list_holders(const char *list)
{
    g_autoptr(GPtrArray) names = words_split(list, ",");
    return object_from_words(names);
}

static json_t *describe(const Site *site, const Reservation *reservation)
{
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(reservation->nodes, SITE_MAX_NODES, names, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    gboolean is_partial = reservation_is_partial(reservation);
    guint gpus = 0;
    for (const char *const *name = words_of(names); *name; name++) {
        const Node *node = site_find_node(site, *name);
        if (!node)
            continue;
        g_ptr_array_add(nodes, (gpointer)node);
        guint own = is_partial ? reservation_share(reservation, *name).gpus
                               : site_count_gpus_of(node->group, NULL);
        gpus = MAX(gpus, own);
    }
    g_autoptr(GPtrArray) types = site_gpu_types(nodes);
    g_autoptr(GPtrArray) slices = site_slice_types(nodes);
    if (!is_partial && slices->len) {
        words_extend(types, words_of(slices));
        gpus = MAX(gpus, 1);
    }
    return json_pack("{so sI so so si so so}", "name", object_from_bytes(reservation->name), "end",
                     reservation->end, "users", list_holders(reservation->users), "accounts",
                     list_holders(reservation->accounts), "gpus", gpus, "gpu_types",
                     object_from_words(types), "partitions", list_partitions(site, nodes));
}

json_t *active_bookings_list(const Site *site, const GPtrArray *reservations, gint64 now)
{
    json_t *bookings = json_array();
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        if (!each->is_maintenance && each->start <= now && now < each->end)
            json_array_append_new(bookings, describe(site, each));
    }
    return bookings;
}

json_t *active_bookings_of(const json_t *bookings, const char *user, const GPtrArray *projects)
{
    json_t *held = json_array();
    for (size_t i = 0; i < json_array_size(bookings); i++) {
        const json_t *booking = json_array_get(bookings, i);
        g_autoptr(json_t) accounts = json_array();
        for (const char *const *project = words_of(projects); *project; project++)
            if (object_lists(booking, "users", user) || object_lists(booking, "accounts", *project))
                json_array_append_new(accounts, object_from_bytes(*project));
        if (!json_array_size(accounts))
            continue;
        json_t *own = json_deep_copy(booking);
        json_object_del(own, "users");
        json_object_set(own, "accounts", accounts);
        json_array_append_new(held, own);
    }
    return held;
}
