#include "feature/booking/choose_gpus.h"

#include "lib/base/error.h"
#include "lib/base/words.h"

static gboolean admits_person(const Partition *partition, const Person *person)
{
    for (const char *const *project = words_of(person->projects); *project; project++)
        if (words_contain(partition->accounts, *project))
            return TRUE;
    return FALSE;
}

static gboolean admits_holders(const Partition *partition, const BookingRequest *request)
{
    if (!partition->accounts->len)
        return TRUE;
    if (request->project)
        return words_contain(partition->accounts, request->project);
    for (guint i = 0; request->people && i < request->people->len; i++)
        if (!admits_person(partition, request->people->pdata[i]))
            return FALSE;
    return TRUE;
}

const Partition *choose_partition(const Site *site, const ReservationNode *node,
                                  const BookingRequest *request)
{
    const Partition *best = NULL;
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (partition->kind == PARTITION_PREEMPTIBLE ||
            !words_contain(node->partitions, partition->name) ||
            !admits_holders(partition, request))
            continue;
        if (partition->is_default)
            return partition;
        if (!best || (best->accounts->len && !partition->accounts->len))
            best = partition;
    }
    return best;
}

/* A Candidate is a node that could supply GPUs for the booking. */
typedef struct {
    ReservationNode *node;
    guint cores_per_gpu;
    guint spare; /* GPUs that are not booked */
    guint spare_cores;
    guint idle;            /* those of the spare GPUs that no job will hold, with their cores */
    gboolean is_divisible; /* some of its GPUs can be booked without the others */
    gboolean is_chosen;
} Candidate;

/* Returns the number of NODE's GPUs that have TYPE, or of all if TYPE is NULL. */
static guint count_gpus(const ReservationNode *node, const char *type)
{
    guint count = 0;
    for (guint i = 0; type && i < node->gpu_types->len; i++)
        count += g_ascii_strcasecmp(type, node->gpu_types->pdata[i]) == 0;
    return type ? count : node->gpus;
}

/* Sliced GPUs are not booked singly, and keep their share of the cores. */
static guint count_cores_per_gpu(const Site *site, const ReservationNode *node)
{
    const Node *declared = site_find_node(site, node->name);
    guint devices = declared ? gpu_sets_count_devices(declared->group->gpu_sets) : 0;
    return node->cores / MAX(devices, node->gpus);
}

static gboolean is_divisible(const Site *site, const ReservationNode *node,
                             const BookingRequest *request)
{
    const char *type = node->gpu_types->len ? node->gpu_types->pdata[0] : NULL;
    if (count_gpus(node, type) < node->gpus)
        return FALSE;
    if (type && request->capped_types && words_contain(request->capped_types, type))
        return FALSE;
    for (const char *const *name = words_of(node->partitions); *name; name++) {
        const Partition *partition = site_find_partition(site, *name);
        if (partition && partition_is_shared(partition))
            return FALSE;
    }
    return count_cores_per_gpu(site, node) && !choose_partition(site, node, request)->whole_nodes;
}

static guint minus(guint a, guint b)
{
    return a > b ? a - b : 0;
}

static Candidate make_candidate(const Site *site, const BookingRequest *request,
                                ReservationNode *node, NodeShare booked, NodeShare used)
{
    guint cores_per_gpu = count_cores_per_gpu(site, node);
    Candidate candidate = {.node = node,
                           .cores_per_gpu = cores_per_gpu,
                           .spare_cores = minus(node->cores, booked.cores),
                           .is_divisible = is_divisible(site, node, request)};
    if (candidate.is_divisible) {
        candidate.spare =
            MIN(minus(node->gpus, booked.gpus), candidate.spare_cores / cores_per_gpu);
        candidate.idle = MIN(minus(candidate.spare, used.gpus),
                             minus(candidate.spare_cores, used.cores) / cores_per_gpu);
    } else {
        candidate.spare = booked.cores ? 0 : count_gpus(node, request->type);
        candidate.idle = used.cores ? 0 : candidate.spare;
    }
    return candidate;
}

static gboolean is_unbooked(const Candidate *candidate)
{
    return candidate->spare_cores == candidate->node->cores;
}

/* A booking is either partial or of whole nodes, and each kind has its own supply. */
static guint supply_of(const Candidate *candidate, gboolean is_partial)
{
    return (is_partial ? candidate->is_divisible : is_unbooked(candidate)) ? candidate->spare : 0;
}

static guint count_supply(const GArray *candidates, gboolean is_partial)
{
    guint count = 0;
    for (guint i = 0; i < candidates->len; i++)
        count += supply_of(&g_array_index(candidates, Candidate, i), is_partial);
    return count;
}

/* Returns an array of Candidate, in Slurm's order of the nodes. Fails unless together they can
 * serve REQUEST. */
static GArray *find_candidates(const Calendar *calendar, const Site *site,
                               const BookingRequest *request, GError **error)
{
    g_autoptr(GHashTable) allowed = calendar_select_nodes(calendar, request->nodes, error);
    if (!allowed)
        return NULL;
    g_autoptr(GHashTable) booked =
        calendar_sum_booked(calendar, request->period, request->days, NULL);
    g_autoptr(GHashTable) used = calendar_sum_used(calendar, request->period.start);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    guint all = 0, closed = 0, broken = 0, taken = 0;
    for (guint i = 0; i < calendar->nodes->len; i++) {
        ReservationNode *node = calendar->nodes->pdata[i];
        guint gpus = count_gpus(node, request->type);
        if (!gpus || !g_hash_table_contains(allowed, node))
            continue;
        all += gpus;
        if (!choose_partition(site, node, request)) {
            closed += gpus;
            continue;
        }
        Candidate candidate = make_candidate(site, request, node, calendar_share_in(booked, node),
                                             calendar_share_in(used, node));
        taken += gpus - candidate.spare;
        if (node->works)
            g_array_append_val(candidates, candidate);
        else
            broken += candidate.spare;
    }
    guint spare = MAX(count_supply(candidates, TRUE), count_supply(candidates, FALSE));
    if (spare >= request->gpus)
        return g_steal_pointer(&candidates);

    g_autoptr(GString) why = g_string_new(NULL);
    if (taken)
        g_string_append_printf(why, "; %u are booked (see 'tarn reserve list')", taken);
    if (broken)
        g_string_append_printf(why, "; %u are on nodes that are down or drained", broken);
    if (closed)
        g_string_append_printf(why, "; %u are in no partition that the holders could use", closed);
    if (all - closed - broken - taken > spare)
        g_string_append_printf(why, "; %u more need a booking of their own",
                               all - closed - broken - taken - spare);
    error_fail(error, "cannot book %u GPU%s: %u of %s %u can be had in that period%s",
               request->gpus, words_plural(request->gpus), spare,
               request->type || request->nodes ? "the matching" : "the cluster's", all, why->str);
    return NULL;
}

/* Returns the next node to take. The best is one that has all the MISSING GPUs, if none of it is
 * wasted. Next comes the largest node that has fewer, and last the smallest that has more. */
static Candidate *find_next(GArray *candidates, gboolean is_partial, gboolean needs_idle,
                            guint missing)
{
    Candidate *covering = NULL;
    Candidate *lesser = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        guint wanted = is_partial ? MIN(candidate->spare, missing) : candidate->spare;
        if (candidate->is_chosen || !supply_of(candidate, is_partial) ||
            (needs_idle && candidate->idle < wanted))
            continue;
        if (candidate->spare >= missing && (!covering || candidate->spare < covering->spare))
            covering = candidate;
        if (candidate->spare < missing && (!lesser || candidate->spare > lesser->spare))
            lesser = candidate;
    }
    gboolean is_exact = covering && (is_partial || covering->spare == missing);
    return is_exact || !lesser ? covering : lesser;
}

static void mark_chosen(GArray *candidates, gboolean is_partial, guint gpus)
{
    guint chosen = 0;
    while (chosen < gpus) {
        Candidate *candidate = find_next(candidates, is_partial, TRUE, gpus - chosen);
        if (!candidate)
            candidate = find_next(candidates, is_partial, FALSE, gpus - chosen);
        candidate->is_chosen = TRUE;
        chosen += candidate->spare;
    }
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (candidate->is_chosen && candidate->spare <= chosen - gpus) {
            candidate->is_chosen = FALSE;
            chosen -= candidate->spare;
        }
    }
}

/* Slurm is told only the nodes and the totals, and fills one node after another. */
static void divide(const GArray *candidates, const Site *site, const BookingRequest *request,
                   Reservation *reservation)
{
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        const ReservationNode *node = candidate->node;
        if (!candidate->is_chosen)
            continue;
        guint gpus = MIN(candidate->spare, request->gpus - reservation->gpus);
        guint cores = gpus == node->gpus ? node->cores : gpus * candidate->cores_per_gpu;
        reservation->gpus += gpus;
        reservation_set_cores(reservation, node->name, MIN(cores, candidate->spare_cores));
        if (!reservation->partition)
            reservation->partition = g_strdup(choose_partition(site, node, request)->name);
    }
}

gboolean choose_gpus(const Calendar *calendar, const Site *site, const BookingRequest *request,
                     Reservation *reservation, GError **error)
{
    g_autoptr(GArray) candidates = find_candidates(calendar, site, request, error);
    if (!candidates)
        return FALSE;
    gboolean is_partial = count_supply(candidates, TRUE) >= request->gpus;
    mark_chosen(candidates, is_partial, request->gpus);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    guint gpus = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (candidate->is_chosen) {
            g_hash_table_add(chosen, candidate->node);
            gpus += candidate->node->gpus;
        }
    }
    reservation->nodes = calendar_hostlist(calendar, chosen);
    /* Whole nodes are better where they fit, since their memory is reserved too. */
    if (is_partial && gpus > request->gpus)
        divide(candidates, site, request, reservation);
    return TRUE;
}
