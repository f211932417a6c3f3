#include "feature/overview/forecast.h"

#include "feature/overview/timeline.h"
#include "lib/base/hostlist.h"
#include "lib/base/size.h"
#include "lib/base/words.h"
#include "lib/site/job_defaults.h"
#include "lib/slurm/gpu_queue.h"
#include "lib/slurm/node_gres.h"
#include "lib/slurm/reservations.h"

#include <string.h>

/* Backfill plans in steps of this length: bf_resolution in slurm.conf. */
#define PLAN_STEP 300
/* Backfill plans for no more jobs than this: bf_max_job_test in slurm.conf. */
#define QUEUE_MAX_JOBS 1000
/* Backfill plans for no more tasks of one array than this: the default of bf_max_job_array_resv. */
#define PLANNED_TASKS_MAX 20

/* This is one job's claim on the pool of GPUs that all long jobs share. */
typedef struct {
    gint64 gpus;
    gint64 end;
} PoolUse;

struct Forecast {
    const ForecastInput *input;
    GHashTable *nodes;   /* of Timeline by name; only those that take jobs */
    GPtrArray *queue;    /* the jobs for which forecast_is_queued() holds, oldest first */
    GArray *pool_uses;   /* of the running long jobs */
    GHashTable *sharing; /* the set of the partitions that share cores */
    GHashTable *keeping; /* the set of those that keep cores and memory for GPUs */
};

void forecast_free(Forecast *forecast)
{
    g_hash_table_unref(forecast->nodes);
    g_ptr_array_unref(forecast->queue);
    g_array_unref(forecast->pool_uses);
    g_hash_table_unref(forecast->sharing);
    g_hash_table_unref(forecast->keeping);
    g_free(forecast);
}

gboolean forecast_is_queued(const json_t *job)
{
    return g_str_equal(object_text(job, "state"), "PENDING") &&
           gpu_queue_waits_for_turn(object_text(job, "reason"));
}

static gboolean is_array(const json_t *job)
{
    return object_number(job, "tasks") > 1;
}

/* Returns the job's partition, or the first if it waits in several. Returns NULL for a partition
 * that was made by hand. */
static const Partition *partition_of(const Forecast *forecast, const json_t *job)
{
    const char *list = object_text(job, "partition");
    g_autofree char *first = g_strndup(list, strcspn(list, ","));
    return site_find_partition(forecast->input->site, first);
}

static gboolean is_long(const Forecast *forecast, const Partition *partition)
{
    return partition && site_partition_is_long(forecast->input->site, partition);
}

static gint64 add_time(gint64 moment, gint64 seconds)
{
    return moment == FORECAST_UNKNOWN || !seconds ? FORECAST_UNKNOWN : moment + seconds;
}

/* Returns the timelines of those nodes of the host list HOSTS that take jobs. */
static GPtrArray *find_nodes(const Forecast *forecast, const char *hosts)
{
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(hosts, SITE_MAX_NODES, names, NULL);
    GPtrArray *timelines = g_ptr_array_new();
    for (const char *const *name = words_of(names); *name; name++)
        if (g_hash_table_contains(forecast->nodes, *name))
            g_ptr_array_add(timelines, g_hash_table_lookup(forecast->nodes, *name));
    return timelines;
}

static void add_running(Forecast *forecast, const json_t *job)
{
    const Partition *partition = partition_of(forecast, job);
    gboolean has_end = object_number(job, "limit") && object_number(job, "end") &&
                       !g_str_equal(object_text(job, "state"), "SUSPENDED");
    TimelineAllocation allocation = {
        timeline_read_resources(job),
        has_end ? MAX(object_number(job, "end"), forecast->input->now + TIMELINE_CLEANUP)
                : FORECAST_UNKNOWN,
        g_hash_table_contains(forecast->sharing, partition),
        object_flag(job, "takes_spare"),
        partition && partition->kind == PARTITION_PREEMPTIBLE,
        object_flag(forecast->input->booked_jobs, object_text(job, "id"))};
    PoolUse use = {allocation.held.gpus, allocation.end};
    if (is_long(forecast, partition))
        g_array_append_val(forecast->pool_uses, use);
    g_autoptr(GPtrArray) timelines = find_nodes(forecast, object_text(job, "hosts"));
    for (guint i = 0; i < timelines->len; i++)
        timeline_add_job(timelines->pdata[i], allocation, object_number(job, "nodes") > 1);
}

static void block_nodes(const Forecast *forecast, const char *hosts, TimelineBlock block)
{
    g_autoptr(GPtrArray) timelines = find_nodes(forecast, hosts);
    for (guint i = 0; i < timelines->len; i++)
        timeline_add_block(timelines->pdata[i], block);
}

static void add_occurrence(const Forecast *forecast, const Reservation *reservation, Period period)
{
    if (!reservation_is_partial(reservation)) {
        block_nodes(forecast, reservation->nodes, (TimelineBlock){period.start, period.end, FALSE});
        return;
    }
    g_autoptr(GPtrArray) timelines = find_nodes(forecast, reservation->nodes);
    for (guint i = 0; i < timelines->len; i++) {
        Timeline *timeline = timelines->pdata[i];
        NodeShare share = reservation_share(reservation, object_text(timeline->node, "name"));
        timeline_add_booking(
            timeline, (TimelineBooking){
                          period.start, period.end, {.gpus = share.gpus, .cores = share.cores}});
    }
}

static void add_reservation(const Forecast *forecast, const Reservation *reservation)
{
    g_autoptr(GArray) periods =
        recurrence_outlook(&reservation->recurrence, reservation_period(reservation));
    for (guint i = 0; i < periods->len; i++)
        add_occurrence(forecast, reservation, g_array_index(periods, Period, i));
}

static TimelineRequest make_request(const Forecast *forecast, const Partition *partition,
                                    gint64 seconds)
{
    const Site *site = forecast->input->site;
    JobDefaults defaults = site_job_defaults(site, partition);
    gboolean takes_gpu = site_capacity(site_partition_nodes(site, partition)).gpus > 0;
    gboolean preempts = site->preempt_warning.value && partition->kind != PARTITION_PREEMPTIBLE;
    return (TimelineRequest){partition,
                             {takes_gpu && !defaults.is_share, defaults.is_share, defaults.cores,
                              (gint64)(defaults.memory / SIZE_MIB)},
                             g_hash_table_contains(forecast->sharing, partition),
                             g_hash_table_contains(forecast->keeping, partition) && !takes_gpu,
                             seconds,
                             preempts ? forecast->input->now + (gint64)site->preempt_warning.value +
                                            TIMELINE_CLEANUP
                                      : FORECAST_UNKNOWN};
}

/* Backfill sets whole nodes aside for a waiting job. */
static void add_plan(const Forecast *forecast, const json_t *job)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, object_number(job, "number"));
    const Partition *partition = partition_of(forecast, job);
    gint64 start = MAX(object_number(job, "start"), forecast->input->now);
    block_nodes(forecast, object_text(forecast->input->plans, number),
                (TimelineBlock){start - start % PLAN_STEP,
                                add_time(start, object_number(job, "limit")),
                                partition && partition->kind == PARTITION_PREEMPTIBLE});
}

static gint64 find_slot(const Timeline *timeline, const TimelineRequest *request, gint64 from)
{
    return timeline_skip_blocks(timeline, request, timeline_find_room(timeline, request, from));
}

/* Returns the time at which the last task ends if each task in turn gets the earliest whole node,
 * as backfill plans them. */
static gint64 find_array_end(const GPtrArray *timelines, const json_t *job,
                             const TimelineRequest *task)
{
    gint64 slots = object_number(job, "tasks") * MAX(object_number(job, "nodes"), 1);
    if (slots > PLANNED_TASKS_MAX || !timelines->len)
        return FORECAST_UNKNOWN;
    g_autofree gint64 *starts = g_new(gint64, timelines->len);
    for (guint i = 0; i < timelines->len; i++)
        starts[i] = find_slot(timelines->pdata[i], task, object_number(job, "start"));
    for (;; slots--) {
        guint first = 0;
        for (guint i = 1; i < timelines->len; i++)
            first = starts[i] < starts[first] ? i : first;
        gint64 end = add_time(starts[first], task->seconds);
        if (slots <= 1 || end == FORECAST_UNKNOWN)
            return end;
        starts[first] =
            find_slot(timelines->pdata[first], task, (end + PLAN_STEP - 1) / PLAN_STEP * PLAN_STEP);
    }
}

/* Returns what a task of the array JOB needs on each of its nodes. */
static TimelineRequest make_task_request(const Forecast *forecast, const Partition *partition,
                                         const json_t *job)
{
    TimelineRequest task = make_request(forecast, partition, object_number(job, "limit"));
    gint64 nodes = MAX(object_number(job, "nodes"), 1);
    task.needs.gpus = (object_number(job, "gpus") + nodes - 1) / nodes;
    task.takes_spare = object_flag(job, "takes_spare");
    if (!task.needs.gpus && !object_number(job, "shards")) {
        task.needs =
            (TimelineResources){.cores = MAX(object_number(job, "cores") / nodes, 1),
                                .megabytes = MAX(object_number(job, "megabytes") / nodes, 1)};
    }
    return task;
}

/* Of an array's plan, Slurm shows only the start of the first task and the nodes of the last. So
 * tasks may be on any node of the partition, from the time at which that has room for one. */
static void add_array_plan(const Forecast *forecast, const json_t *job)
{
    const Partition *partition = partition_of(forecast, job);
    if (!partition || !is_array(job) || !object_number(job, "start"))
        return;
    gint64 now = forecast->input->now;
    TimelineRequest task = make_task_request(forecast, partition, job);
    const GPtrArray *nodes = site_partition_nodes(forecast->input->site, partition);
    g_autoptr(GPtrArray) timelines = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        Timeline *timeline =
            g_hash_table_lookup(forecast->nodes, ((const Node *)nodes->pdata[i])->name);
        if (timeline)
            g_ptr_array_add(timelines, timeline);
    }
    gint64 end = find_array_end(timelines, job, &task);
    for (guint i = 0; i < timelines->len; i++) {
        Timeline *timeline = timelines->pdata[i];
        gint64 start = find_slot(timeline, &task, now);
        /* A task that seems to fit and has not started needs more than Slurm shows. */
        if (start == now)
            start = timeline_first_end(timeline);
        if (start < end)
            timeline_add_block(timeline, (TimelineBlock){start - start % PLAN_STEP, end,
                                                         partition->kind == PARTITION_PREEMPTIBLE});
    }
}

static gint compare_times(gconstpointer left, gconstpointer right)
{
    gint64 a = *(const gint64 *)left;
    gint64 b = *(const gint64 *)right;
    return (a > b) - (a < b);
}

static void classify_partitions(const Forecast *forecast)
{
    const Site *site = forecast->input->site;
    for (guint i = 0; i < site->partitions->len; i++) {
        Partition *partition = site->partitions->pdata[i];
        if (site_shares_cores(site, partition))
            g_hash_table_add(forecast->sharing, partition);
        if (forecast->input->has_other_users && site_partition_keeps_cores(site, partition))
            g_hash_table_add(forecast->keeping, partition);
    }
}

static Room find_spare_room(const Site *site, const json_t *node)
{
    const Node *declared = site_find_node(site, object_text(node, "name"));
    if (!declared)
        return (Room){0};
    return site_spare_room(site, declared->group, declared->group->cores);
}

Forecast *forecast_new(const ForecastInput *input)
{
    Forecast *forecast = g_new(Forecast, 1);
    *forecast = (Forecast){
        input,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)timeline_free),
        g_ptr_array_new(),
        g_array_new(FALSE, FALSE, sizeof(PoolUse)),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new(NULL, NULL)};
    classify_partitions(forecast);
    for (size_t i = 0; i < json_array_size(input->nodes); i++) {
        const json_t *node = json_array_get(input->nodes, i);
        if (!object_flag(node, "works"))
            continue;
        g_hash_table_insert(forecast->nodes, (gpointer)object_text(node, "name"),
                            timeline_new(node, find_spare_room(input->site, node)));
    }
    for (size_t i = json_array_size(input->jobs); i-- > 0;) {
        json_t *job = json_array_get(input->jobs, i);
        if (g_strv_contains(WORDS("RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED"),
                            object_text(job, "state"))) {
            add_running(forecast, job);
        } else if (forecast_is_queued(job)) {
            g_ptr_array_add(forecast->queue, job);
            if (!is_array(job) || !partition_of(forecast, job))
                add_plan(forecast, job);
        }
    }
    for (guint i = 0; i < input->reservations->len; i++)
        add_reservation(forecast, input->reservations->pdata[i]);
    GHashTableIter iter;
    gpointer timeline = NULL;
    g_hash_table_iter_init(&iter, forecast->nodes);
    while (g_hash_table_iter_next(&iter, NULL, &timeline))
        timeline_add_remainder(timeline, input->now);
    for (guint i = 0; i < MIN(forecast->queue->len, QUEUE_MAX_JOBS); i++)
        add_array_plan(forecast, forecast->queue->pdata[i]);
    return forecast;
}

/* Returns, for each GPU of the long jobs' pool, the time at which the running jobs leave it. The
 * earliest comes first. */
static GArray *list_pool(const Forecast *forecast)
{
    const Site *site = forecast->input->site;
    guint size = site_long_job_gpus(site);
    GArray *free_at = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < forecast->pool_uses->len; i++) {
        const PoolUse *use = &g_array_index(forecast->pool_uses, PoolUse, i);
        for (gint64 gpu = 0; gpu < use->gpus; gpu++)
            g_array_append_val(free_at, use->end);
    }
    while (free_at->len < size)
        g_array_append_val(free_at, forecast->input->now);
    g_array_sort(free_at, compare_times);
    /* Jobs from before the pool was made smaller can hold more than all of it. */
    return g_array_remove_range(free_at, 0, free_at->len - size);
}

/* Assigns the pool's GPUs to the queued long jobs, one after another. */
static void assign_pool_to_queue(const Forecast *forecast, GArray *free_at)
{
    for (guint i = 0; i < MIN(forecast->queue->len, QUEUE_MAX_JOBS); i++) {
        const json_t *job = forecast->queue->pdata[i];
        guint gpus = MIN((guint)object_number(job, "gpus"), free_at->len);
        if (!gpus || !is_long(forecast, partition_of(forecast, job)))
            continue;
        gint64 start = MAX(g_array_index(free_at, gint64, gpus - 1), object_number(job, "start"));
        for (guint gpu = 0; gpu < gpus; gpu++)
            g_array_index(free_at, gint64, gpu) = add_time(start, object_number(job, "limit"));
        g_array_sort(free_at, compare_times);
    }
}

/* Returns the time at which the pool FREE_AT, which may be NULL, has the GPUs that REQUEST would
 * hold on the node. */
static gint64 find_in_pool(const GArray *free_at, const Timeline *timeline,
                           const TimelineRequest *request)
{
    gint64 gpus = request->partition->whole_nodes ? object_number(timeline->node, "gpus")
                                                  : request->needs.gpus;
    if (!free_at || !gpus)
        return 0;
    return gpus <= free_at->len ? g_array_index(free_at, gint64, gpus - 1) : FORECAST_UNKNOWN;
}

static gint64 find_start(const Forecast *forecast, const TimelineRequest *request,
                         const GArray *free_at)
{
    const GPtrArray *nodes = site_partition_nodes(forecast->input->site, request->partition);
    gint64 first = FORECAST_UNKNOWN;
    for (guint i = 0; i < nodes->len; i++) {
        const Timeline *timeline =
            g_hash_table_lookup(forecast->nodes, ((const Node *)nodes->pdata[i])->name);
        if (!timeline)
            continue;
        gint64 start = MAX(forecast->input->now, find_in_pool(free_at, timeline, request));
        /* Waiting out a block can move the job into a booking, and the other way round. */
        for (gint64 tried = 0; start != tried && start != FORECAST_UNKNOWN;) {
            tried = start;
            start = find_slot(timeline, request, start);
        }
        first = MIN(first, start);
    }
    return first;
}

static gboolean share_a_node(const Site *site, const Partition *a, const Partition *b)
{
    g_autoptr(GHashTable) of_a = g_hash_table_new(NULL, NULL);
    const GPtrArray *nodes = site_partition_nodes(site, a);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_add(of_a, nodes->pdata[i]);
    nodes = site_partition_nodes(site, b);
    for (guint i = 0; i < nodes->len; i++)
        if (g_hash_table_contains(of_a, nodes->pdata[i]))
            return TRUE;
    return FALSE;
}

/* Returns TRUE if a queued job may take what a new job in PARTITION waits for, and it is not known
 * for how long. */
static gboolean has_unplanned_competitor(const Forecast *forecast, const Partition *partition)
{
    if (forecast->queue->len > QUEUE_MAX_JOBS)
        return TRUE;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < forecast->queue->len; i++) {
        const json_t *job = forecast->queue->pdata[i];
        const Partition *other = partition_of(forecast, job);
        gboolean same_pool = is_long(forecast, partition) && is_long(forecast, other);
        if (same_pool && is_array(job))
            return TRUE;
        gboolean waits_for_pool = g_str_equal(object_text(job, "reason"), "QOSGrpGRES");
        if (!other || object_number(job, "start") || (same_pool && waits_for_pool) ||
            (other->kind == PARTITION_PREEMPTIBLE && other != partition))
            continue;
        gboolean is_new = g_hash_table_add(seen, (gpointer)other);
        if (is_new && share_a_node(forecast->input->site, partition, other))
            return TRUE;
    }
    return FALSE;
}

gint64 forecast_start(const Forecast *forecast, const Partition *partition, gint64 seconds)
{
    if (words_contain(forecast->input->closed, partition->name))
        return FORECAST_UNKNOWN;
    TimelineRequest request = make_request(forecast, partition, seconds);
    g_autoptr(GArray) free_at = is_long(forecast, partition) ? list_pool(forecast) : NULL;
    /* A job that has no plan holds nothing back now. Later it may come first. */
    if (find_start(forecast, &request, free_at) == forecast->input->now)
        return forecast->input->now;
    if (has_unplanned_competitor(forecast, partition))
        return FORECAST_UNKNOWN;
    if (free_at)
        assign_pool_to_queue(forecast, free_at);
    return find_start(forecast, &request, free_at);
}

/* Returns how many GPUs of one node short jobs of the request's partition would get now. */
static gint64 count_free(const Timeline *timeline, const TimelineRequest *request, gint64 now)
{
    gint64 gpus = object_number(timeline->node, "gpus");
    gint64 room = gpus ? timeline_count_room(timeline, request, now) : 0;
    if (!room || timeline_skip_blocks(timeline, request, now) != now)
        return 0;
    if (!request->needs.shards)
        return request->partition->whole_nodes ? gpus : room;
    gint64 per_gpu = (gint64)request->partition->jobs_per_gpu.value;
    return (room + per_gpu - 1) / per_gpu;
}

static gboolean gives_whole_gpus(const Site *site, const json_t *node)
{
    const json_t *names = json_object_get(node, "partitions");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const Partition *partition =
            site_find_partition(site, json_string_value(json_array_get(names, i)));
        if (partition && !partition_is_shared(partition))
            return TRUE;
    }
    return FALSE;
}

/* Raises each node's count in FREE_GPUS to what PARTITION's jobs would get. *POOL is what is left
 * of the long jobs' GPUs. */
static void add_free(const Forecast *forecast, const Partition *partition, gint64 *pool,
                     json_t *free_gpus)
{
    const Site *site = forecast->input->site;
    TimelineRequest request =
        make_request(forecast, partition, MIN(FORECAST_SHORT_JOB, partition->max_time.value));
    gboolean is_pooled = request.needs.gpus && is_long(forecast, partition);
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    for (guint i = 0; i < nodes->len; i++) {
        const char *name = ((const Node *)nodes->pdata[i])->name;
        const Timeline *timeline = g_hash_table_lookup(forecast->nodes, name);
        if (!timeline || (request.needs.shards && gives_whole_gpus(site, timeline->node)))
            continue;
        gint64 had = object_number(free_gpus, name);
        gint64 more = MAX(count_free(timeline, &request, forecast->input->now) - had, 0);
        if (is_pooled) {
            more = partition->whole_nodes && more > *pool ? 0 : MIN(more, *pool);
            *pool -= more;
        }
        json_object_set_new(free_gpus, name, json_integer(had + more));
    }
}

static gint64 count_pool_left(const Forecast *forecast)
{
    gint64 pool = site_long_job_gpus(forecast->input->site);
    for (guint i = 0; i < forecast->pool_uses->len; i++)
        pool = MAX(pool - g_array_index(forecast->pool_uses, PoolUse, i).gpus, 0);
    return pool;
}

json_t *forecast_free_gpus(const Forecast *forecast)
{
    const Site *site = forecast->input->site;
    gint64 pool = count_pool_left(forecast);
    json_t *free_gpus = json_object();
    /* The partitions of short jobs come first in the site, so the pool is spent only where needed.
     */
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (!words_contain(forecast->input->closed, partition->name))
            add_free(forecast, partition, &pool, free_gpus);
    }
    return free_gpus;
}

/* Raises the counts in FREE_SLICES to the slices of TYPE that PARTITION's short jobs would get. */
static void add_free_slices(const Forecast *forecast, const Partition *partition, const char *type,
                            json_t *free_slices)
{
    const Site *site = forecast->input->site;
    gint64 now = forecast->input->now;
    JobDefaults defaults = site_job_defaults_of(site, partition, type);
    TimelineRequest request =
        make_request(forecast, partition, MIN(FORECAST_SHORT_JOB, partition->max_time.value));
    request.needs = (TimelineResources){.cores = defaults.cores,
                                        .megabytes = (gint64)(defaults.memory / SIZE_MIB)};
    request.takes_spare = FALSE;
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    for (guint i = 0; i < nodes->len; i++) {
        const char *name = ((const Node *)nodes->pdata[i])->name;
        const Timeline *timeline = g_hash_table_lookup(forecast->nodes, name);
        if (!timeline || timeline_skip_blocks(timeline, &request, now) != now)
            continue;
        const json_t *slices = node_gres_find(json_object_get(timeline->node, "slice_types"), type);
        gint64 room = timeline_count_room(timeline, &request, now);
        gint64 count = MIN(room, object_number(slices, "total") - object_number(slices, "used"));
        if (count > object_number(free_slices, name))
            json_object_set_new(free_slices, name, json_integer(count));
    }
}

json_t *forecast_free_slices(const Forecast *forecast)
{
    const Site *site = forecast->input->site;
    json_t *by_type = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (words_contain(forecast->input->closed, partition->name))
            continue;
        g_autoptr(GPtrArray) types = site_slice_types(site_partition_nodes(site, partition));
        for (const char *const *type = words_of(types); *type; type++) {
            if (!json_object_get(by_type, *type))
                json_object_set_new(by_type, *type, json_object());
            add_free_slices(forecast, partition, *type, json_object_get(by_type, *type));
        }
    }
    return by_type;
}

const Timeline *forecast_timeline(const Forecast *forecast, const char *node)
{
    return g_hash_table_lookup(forecast->nodes, node);
}

gint64 forecast_pool_left(const Forecast *forecast, const Partition *partition)
{
    return is_long(forecast, partition) ? count_pool_left(forecast) : G_MAXINT64;
}
