/* This module works out which jobs a user could start now. It starts from the forecast, which knows
 * the nodes, the bookings and the plans for waiting jobs, and adds the user's projects, limits and
 * budgets. Each job is on one node, and has the default cores and memory. */
#pragma once

#include "feature/overview/gpu_facts.h"

typedef struct {
    const char *name;
    const json_t *accounts; /* from user_accounts_list() */
    const GPtrArray *rules; /* of LimitRule */
    const char *type;       /* the only type of GPU or slice that is wanted, or NULL */
} GpuAsker;

/* Returns {offers, obstacle, bookings, type}, and says in each GPU of BY_NODE, from
 * gpu_rows_make(), whether it is "available" to the user.
 *
 *   offers    {type, kind, count, seconds, preemptible, options} for the largest and the longest
 *             job of each type. The kind is "gpu", "slice" or "share", and the options are sbatch's
 *   obstacle  a clause on the limit that keeps the user from a GPU that is free, or null
 *   bookings  the result of active_bookings_of()
 *   type      the asker's, or null */
json_t *gpu_offers_find(const GpuFacts *facts, const GpuAsker *asker, json_t *by_node);
