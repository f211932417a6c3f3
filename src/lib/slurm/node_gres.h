/* This module reads a node's GPUs and slices, by type, from what sinfo prints of its resources. */
#pragma once

#include "lib/base/json_objects.h"

/* Adds these to NODE, from sinfo's fields Gres and GresUsed:
 *
 *   gpu_types    {type, total, used, shared} for each type of whole GPU. The type is "" if it has
 *                no name. A GPU is "shared" while a job has a share of it, and is then not "used".
 *   slice_types  {type, total, used} for each type of slice
 *   gpu_type     the type that all its whole GPUs have, or else ""
 *   gpus, shards and slices, and each of those with "used_" before it */
void node_gres_add(json_t *node, const char *gres, const char *used);

/* Returns the element of TYPES, which is a node's gpu_types or slice_types, for TYPE, or NULL. */
json_t *node_gres_find(const json_t *types, const char *type);

/* Returns the sum of the numbers that the elements of TYPES have under KEY. */
json_int_t node_gres_sum(const json_t *types, const char *key);

/* Returns the units in sinfo's field GresUsed, named as in a NodeJob. Each has the number 1, except
 * that a GPU's "shard:N" has the number of its shares in use. */
json_t *node_gres_list_used(const char *used);
