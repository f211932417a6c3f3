#include "booking/choose.h"

#include "base/error.h"
#include "base/words.h"

const Partition *choose_partition(const Site *site, const ReservationNode *node,
                                  const char *project)
{
    const Partition *best = NULL;
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (partition->kind == PARTITION_PREEMPTIBLE ||
            !words_contain(node->partitions, partition->name) ||
            (project && partition->accounts->len && !words_contain(partition->accounts, project)))
            continue;
        if (partition->is_default)
            return partition;
        if (!best || (best->accounts->len && !partition->accounts->len))
            best = partition;
    }
    return best;
}

static GHashTable *booked_nodes(const Calendar *calendar, Period period)
{
    GHashTable *nodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < calendar->reservations->len; i++) {
        const Reservation *other = calendar->reservations->pdata[i];
        if (!other->is_maintenance && other->start < period.end && other->end > period.start)
            calendar_add_nodes(calendar, other->nodes, nodes);
    }
    return nodes;
}

static GHashTable *busy_nodes(const Calendar *calendar, gint64 start)
{
    GHashTable *nodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < calendar->jobs->len; i++) {
        const ReservationJob *job = calendar->jobs->pdata[i];
        if (job->end > start)
            calendar_add_nodes(calendar, job->nodes, nodes);
    }
    return nodes;
}

static gint compare_sizes(gconstpointer left, gconstpointer right)
{
    const ReservationNode *a = *(const ReservationNode *const *)left;
    const ReservationNode *b = *(const ReservationNode *const *)right;
    return (int)b->gpus - (int)a->gpus;
}

/* The nodes that could serve WISH, largest first, if together they can. */
static GPtrArray *find_candidates(const Calendar *calendar, const Site *site, const Wish *wish,
                                  GError **error)
{
    g_autoptr(GHashTable) allowed = calendar_select_nodes(calendar, wish->nodes, error);
    if (!allowed)
        return NULL;
    g_autoptr(GHashTable) booked = booked_nodes(calendar, wish->period);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    guint all = 0, closed = 0, broken = 0, taken = 0;
    for (guint i = 0; i < calendar->nodes->len; i++) {
        ReservationNode *node = calendar->nodes->pdata[i];
        if (!node->gpus || !g_hash_table_contains(allowed, node) ||
            (wish->type && g_ascii_strcasecmp(wish->type, node->gpu_type) != 0))
            continue;
        all += node->gpus;
        if (!choose_partition(site, node, wish->project))
            closed += node->gpus;
        else if (g_hash_table_contains(booked, node))
            taken += node->gpus;
        else if (!node->works)
            broken += node->gpus;
        else
            g_ptr_array_add(candidates, node);
    }
    g_ptr_array_sort(candidates, compare_sizes);
    guint spare = all - closed - broken - taken;
    if (spare >= wish->gpus)
        return g_steal_pointer(&candidates);

    g_autoptr(GString) why = g_string_new(NULL);
    if (taken)
        g_string_append_printf(why, "; %u are booked (see 'tarn reserve list')", taken);
    if (broken)
        g_string_append_printf(why, "; %u are on nodes that are down or drained", broken);
    if (closed)
        g_string_append_printf(why, "; %u are in no partition that the holders could use", closed);
    error_fail(error, "cannot book %u GPU%s: %u of %s %u can be had in that period%s", wish->gpus,
               words_plural(wish->gpus), spare,
               wish->type || wish->nodes ? "the matching" : "the cluster's", all, why->str);
    return NULL;
}

/* Takes the nodes that fit into what is missing, then the smallest that covers the rest. */
static void take(const GPtrArray *candidates, GHashTable *avoided, GHashTable *chosen,
                 gint64 *missing)
{
    ReservationNode *smallest = NULL;
    for (guint i = 0; *missing > 0 && i < candidates->len; i++) {
        ReservationNode *node = candidates->pdata[i];
        if (g_hash_table_contains(chosen, node) ||
            (avoided && g_hash_table_contains(avoided, node)))
            continue;
        if (node->gpus <= *missing) {
            g_hash_table_add(chosen, node);
            *missing -= node->gpus;
        } else if (!smallest || node->gpus < smallest->gpus) {
            smallest = node;
        }
    }
    if (*missing > 0 && smallest) {
        g_hash_table_add(chosen, smallest);
        *missing -= smallest->gpus;
    }
}

GHashTable *choose_nodes(const Calendar *calendar, const Site *site, const Wish *wish,
                         GError **error)
{
    g_autoptr(GPtrArray) candidates = find_candidates(calendar, site, wish, error);
    if (!candidates)
        return NULL;
    g_autoptr(GHashTable) busy = busy_nodes(calendar, wish->period.start);
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    gint64 missing = wish->gpus;
    take(candidates, busy, chosen, &missing);
    take(candidates, NULL, chosen, &missing);
    for (guint i = 0; i < candidates->len; i++) {
        const ReservationNode *node = candidates->pdata[i];
        if (node->gpus <= -missing && g_hash_table_remove(chosen, node))
            missing += node->gpus;
    }
    return chosen;
}
