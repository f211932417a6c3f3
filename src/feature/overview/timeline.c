#include "feature/overview/timeline.h"

#include "lib/base/json_objects.h"
#include "lib/slurm/node_gres.h"

Timeline *timeline_new(const json_t *node, Room spare)
{
    Timeline *timeline = g_new0(Timeline, 1);
    timeline->node = node;
    timeline->spare = spare;
    timeline->allocations = g_array_new(FALSE, FALSE, sizeof(TimelineAllocation));
    timeline->bookings = g_array_new(FALSE, FALSE, sizeof(TimelineBooking));
    timeline->blocks = g_array_new(FALSE, FALSE, sizeof(TimelineBlock));
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_array_unref(timeline->allocations);
    g_array_unref(timeline->bookings);
    g_array_unref(timeline->blocks);
    g_free(timeline);
}

TimelineResources timeline_read_resources(const json_t *object)
{
    return (TimelineResources){object_number(object, "gpus"), object_number(object, "shards"),
                               object_number(object, "cores"), object_number(object, "megabytes")};
}

static void subtract(TimelineResources *from, const TimelineResources *amount)
{
    from->gpus -= amount->gpus;
    from->shards -= amount->shards;
    from->cores -= amount->cores;
    from->megabytes -= amount->megabytes;
}

void timeline_add_job(Timeline *timeline, TimelineAllocation allocation, gboolean spans_nodes)
{
    TimelineAllocation *spread = &timeline->spread;
    if (!spans_nodes) {
        g_array_append_val(timeline->allocations, allocation);
        return;
    }
    spread->preemptible = allocation.preemptible && (!spread->end || spread->preemptible);
    spread->is_booked = allocation.is_booked && (!spread->end || spread->is_booked);
    spread->takes_spare |= allocation.takes_spare;
    spread->shares = allocation.shares;
    spread->end = MAX(spread->end, allocation.end);
}

void timeline_add_block(Timeline *timeline, TimelineBlock block)
{
    guint place = timeline->blocks->len;
    while (place && g_array_index(timeline->blocks, TimelineBlock, place - 1).start > block.start)
        place--;
    g_array_insert_val(timeline->blocks, place, block);
}

void timeline_add_booking(Timeline *timeline, TimelineBooking booking)
{
    g_array_append_val(timeline->bookings, booking);
}

/* Slurm gives only the totals of a job on several nodes. Its part of a node is what the node has in
 * use beyond its other jobs. Without such a job, that remainder is of jobs that are just ending. */
void timeline_add_remainder(Timeline *timeline, gint64 now)
{
    const json_t *node = timeline->node;
    TimelineResources rest = {object_number(node, "used_gpus"), object_number(node, "used_shards"),
                              object_number(node, "used_cores"),
                              object_number(node, "used_megabytes")};
    for (guint i = 0; i < timeline->allocations->len; i++)
        subtract(&rest, &g_array_index(timeline->allocations, TimelineAllocation, i).held);
    TimelineAllocation remainder = timeline->spread;
    remainder.held = (TimelineResources){MAX(rest.gpus, 0), MAX(rest.shards, 0), MAX(rest.cores, 0),
                                         MAX(rest.megabytes, 0)};
    if (!remainder.end) {
        remainder.end = now + TIMELINE_CLEANUP;
        remainder.shares =
            object_number(node, "used_shards") > 0 && object_number(node, "gpus") == 1;
    }
    if (timeline->spread.end || rest.gpus > 0 || rest.shards > 0 || rest.megabytes > 0)
        g_array_append_val(timeline->allocations, remainder);
}

gint64 timeline_first_end(const Timeline *timeline)
{
    gint64 first = FORECAST_UNKNOWN;
    for (guint i = 0; i < timeline->allocations->len; i++)
        first = MIN(first, g_array_index(timeline->allocations, TimelineAllocation, i).end);
    return first;
}

static gint64 end_for(const TimelineAllocation *allocation, const TimelineRequest *request)
{
    return allocation->preemptible ? MIN(allocation->end, request->preempts_at) : allocation->end;
}

/* Returns how many jobs like REQUEST the GPUs and shards that are LEFT suffice for. A GPU that one
 * job has whole has no shares, and one that has shares cannot be had whole. Shares may be spread as
 * widely as they are now. */
static gint64 count_by_gpus(const Timeline *timeline, const TimelineRequest *request,
                            const TimelineResources *left)
{
    TimelineResources held = timeline_read_resources(timeline->node);
    subtract(&held, left);
    if (request->needs.gpus) {
        gint64 shared = node_gres_sum(json_object_get(timeline->node, "gpu_types"), "shared");
        return (left->gpus - MIN(held.shards, MAX(shared, 1))) / request->needs.gpus;
    }
    if (request->needs.shards)
        return left->shards - held.gpus * (gint64)request->partition->jobs_per_gpu.value;
    return G_MAXINT64;
}

static gint64 count_by_size(const TimelineResources *left, const TimelineResources *needs)
{
    return MIN(left->cores / needs->cores, left->megabytes / needs->megabytes);
}

/* Slurm never puts a job that shares cores on a node with one that does not. */
gint64 timeline_count_room(const Timeline *timeline, const TimelineRequest *request, gint64 moment)
{
    const Partition *partition = request->partition;
    TimelineResources left = timeline_read_resources(timeline->node);
    TimelineResources spare = {.cores = timeline->spare.cores,
                               .megabytes = (gint64)timeline->spare.megabytes};
    if (request->shares)
        left.cores *= (gint64)partition->jobs_per_gpu.value;
    for (guint i = 0; i < timeline->allocations->len; i++) {
        const TimelineAllocation *allocation =
            &g_array_index(timeline->allocations, TimelineAllocation, i);
        if (end_for(allocation, request) <= moment)
            continue;
        if (partition->whole_nodes || allocation->shares != request->shares)
            return 0;
        TimelineResources memory = {.megabytes = allocation->held.megabytes};
        subtract(&left, allocation->is_booked ? &memory : &allocation->held);
        if (allocation->takes_spare)
            subtract(&spare, &allocation->held);
    }
    for (guint i = 0; i < timeline->bookings->len; i++) {
        const TimelineBooking *booking = &g_array_index(timeline->bookings, TimelineBooking, i);
        if (booking->end <= moment || booking->start - request->seconds >= moment)
            continue;
        if (partition->whole_nodes)
            return 0;
        subtract(&left, &booking->held);
    }
    gint64 by_size = count_by_size(&left, &request->needs);
    gint64 by_gpus = count_by_gpus(timeline, request, &left);
    gint64 count = MIN(by_size, by_gpus);
    if (request->takes_spare)
        count = MIN(count, count_by_size(&spare, &request->needs));
    return MAX(count, 0);
}

gint64 timeline_skip_blocks(const Timeline *timeline, const TimelineRequest *request, gint64 start)
{
    for (guint i = 0; i < timeline->blocks->len && start != FORECAST_UNKNOWN; i++) {
        const TimelineBlock *block = &g_array_index(timeline->blocks, TimelineBlock, i);
        if (block->preemptible && request->partition->kind != PARTITION_PREEMPTIBLE)
            continue;
        if (block->start < start + request->seconds && block->end > start)
            start = block->end;
    }
    return start;
}

/* Room comes only when a job or a booking ends. */
gint64 timeline_find_room(const Timeline *timeline, const TimelineRequest *request, gint64 from)
{
    if (timeline_count_room(timeline, request, from))
        return from;
    gint64 first = FORECAST_UNKNOWN;
    for (guint i = 0; i < timeline->allocations->len; i++) {
        gint64 end = end_for(&g_array_index(timeline->allocations, TimelineAllocation, i), request);
        if (end > from && end < first && timeline_count_room(timeline, request, end))
            first = end;
    }
    for (guint i = 0; i < timeline->bookings->len; i++) {
        gint64 end = g_array_index(timeline->bookings, TimelineBooking, i).end;
        if (end > from && end < first && timeline_count_room(timeline, request, end))
            first = end;
    }
    return first;
}
