/* This module works out what the portal and the status page say about the nodes, the free GPUs and
 * the waits. */
#pragma once

#include "daemon/portal/portal_parts.h"

/* Returns {bookings, partitions, gpus, slices}, or NULL if the controller stops answering. JOBS and
 * NODES come from slurm_query_jobs() and slurm_query_nodes(). Each node gets the keys "free_gpus",
 * "responding" and "maintenance", and "works" becomes false for a node in maintenance. Each of its
 * types of GPU and slice gets "free". */
json_t *capacity_describe(const PortalServer *server, const json_t *jobs, json_t *nodes,
                          gint64 now);

/* Returns the totals by type of NODES, which capacity_describe() has seen. KEY is "gpu_types" or
 * "slice_types". */
json_t *capacity_sum_types(const json_t *nodes, const char *key);
