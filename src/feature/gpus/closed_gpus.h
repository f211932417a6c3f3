/* This module lists the declared GPUs that take no jobs, for the pages and commands that show the
 * cluster's state. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Returns gpu_outages_list(), and in the same form the GPUs that are closed until they have their
 * declared slices. Each also has the number of its "shards", and in "slices" the type of each slice
 * that Slurm counts. */
json_t *closed_gpus_list(const Machine *machine);

/* Takes those of CLOSED, from closed_gpus_list(), that Slurm still counts on NODE out of its
 * figures, since a placeholder has them for good. NODE comes from slurm_query_nodes(). */
void closed_gpus_subtract(json_t *node, const json_t *closed);
