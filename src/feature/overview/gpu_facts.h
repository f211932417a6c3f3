/* GpuFacts are what the overview of the GPUs is made from. The modules that take them ask nobody
 * for more. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/machine.h"

typedef struct {
    const Site *site;
    const Machine *machine;
    gint64 now;
    json_t *nodes;           /* from slurm_query_nodes_in_detail() */
    json_t *queue;           /* from gpu_queue_read() */
    GPtrArray *reservations; /* of Reservation */
    json_t *latest;          /* from history_latest(); NULL if the history does not answer */
} GpuFacts;
