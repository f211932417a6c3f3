/* A UserRoom says how large and how long a new job may be under its owner's limits and budgets,
 * beside the jobs that run. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/site/job_defaults.h"

/* A UserRequest is a job whose number of GPUs and time limit are still open. */
typedef struct {
    const Site *site;
    const GPtrArray *rules; /* of LimitRule */
    const json_t *started;  /* from gpu_queue_read() */
    const char *user;
    const char *project;
    gboolean is_default_project;
    const json_t *minutes; /* the project's, from user_accounts_list() */
    const Partition *partition;
    const char *type; /* NULL for GPUs that have none */
    gboolean is_slice;
    JobDefaults defaults; /* for each GPU */
} UserRequest;

typedef struct {
    const UserRequest *request;
    GArray *bounds;
    json_t *jobs; /* those of the user and of the project, as the bounds take them */
} UserRoom;

/* REQUEST must outlive the result. */
UserRoom *user_room_new(const UserRequest *request);
void user_room_free(UserRoom *room);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserRoom, user_room_free)

/* Returns how many GPUs, up to MOST, a job of SECONDS may have. If that is fewer, and OBSTACLE
 * is not NULL, *OBSTACLE may get a clause that says why. */
gint64 user_room_count(const UserRoom *room, gint64 most, gint64 seconds, char **obstacle);

/* Returns the longest time limit that a job with COUNT GPUs may have. */
gint64 user_room_seconds(const UserRoom *room, gint64 count);

/* Returns the time limit of a short job in PARTITION. A shorter one may go to another partition. */
gint64 user_room_least_seconds(const Site *site, const Partition *partition);
