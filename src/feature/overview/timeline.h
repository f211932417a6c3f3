/* A timeline records what one node holds and has promised, from now on, and finds when the node has
 * room for a new job. A time that is not known is FORECAST_UNKNOWN. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/site/job_limits.h"

#define FORECAST_UNKNOWN G_MAXINT64

/* A job that has ended is given this many seconds to leave its node. */
#define TIMELINE_CLEANUP 60

typedef struct {
    gint64 gpus, shards, cores, megabytes;
} TimelineResources;

/* An allocation is what a running job holds on one node. */
typedef struct {
    TimelineResources held;
    gint64 end;
    gboolean shares;      /* it runs in a partition that shares cores */
    gboolean takes_spare; /* it has no GPU, and counts against the node's spare room */
    gboolean preemptible; /* a job of any other partition can end it */
    gboolean is_booked;   /* its GPUs and cores are those of a TimelineBooking */
} TimelineAllocation;

/* A block is a time in which a node takes no new job, because of a reservation or a waiting job's
 * plan. */
typedef struct {
    gint64 start, end;
    gboolean preemptible; /* it holds only against preemptible jobs */
} TimelineBlock;

/* A booking is the part of a node that a partial reservation holds. */
typedef struct {
    gint64 start, end;
    TimelineResources held;
} TimelineBooking;

typedef struct {
    const json_t *node;
    Room spare; /* what jobs without GPUs may hold together */
    GArray *allocations;
    GArray *bookings;
    GArray *blocks; /* earliest first */
    TimelineAllocation
        spread; /* stands for all jobs that span several nodes; its end is 0 if there are none */
} Timeline;

/* A request describes the new job for which room is sought. */
typedef struct {
    const Partition *partition;
    TimelineResources needs;
    gboolean shares, takes_spare; /* as in TimelineAllocation */
    gint64 seconds;
    gint64 preempts_at; /* when the jobs that it preempts are gone; FORECAST_UNKNOWN if it cannot */
} TimelineRequest;

/* NODE comes from slurm_query_nodes(), and must outlive the result. */
Timeline *timeline_new(const json_t *node, Room spare);
void timeline_free(Timeline *timeline);

/* Returns the total resources of OBJECT, which is a node or a job. */
TimelineResources timeline_read_resources(const json_t *object);

void timeline_add_job(Timeline *timeline, TimelineAllocation allocation, gboolean spans_nodes);
void timeline_add_block(Timeline *timeline, TimelineBlock block);
void timeline_add_booking(Timeline *timeline, TimelineBooking booking);

/* Call this once, after the last job has been added. */
void timeline_add_remainder(Timeline *timeline, gint64 now);

/* Returns the time at which the first of the node's jobs ends. */
gint64 timeline_first_end(const Timeline *timeline);

/* Returns how many jobs like REQUEST the node could hold at MOMENT, beside the jobs that still run
 * then and the bookings that the new jobs would run into. */
gint64 timeline_count_room(const Timeline *timeline, const TimelineRequest *request, gint64 moment);

/* Returns the first moment, from FROM on, at which the running jobs and the bookings leave room for
 * REQUEST. */
gint64 timeline_find_room(const Timeline *timeline, const TimelineRequest *request, gint64 from);

/* Returns the first moment, from START on, at which no block is in REQUEST's way. */
gint64 timeline_skip_blocks(const Timeline *timeline, const TimelineRequest *request, gint64 start);
