/* This module samples, on the head, what belongs to the whole cluster. It is private to this
 * folder.
 */
#pragma once

#include "feature/history/round.h"

/* Adds "areas" and, if the controller answers, "cluster" and "out". */
void cluster_sample_take(const Round *round);

/* Adds "out", and the figures about GPUs to CLUSTER. NODES are from cluster_load_nodes(). */
void cluster_sample_add_nodes(const Round *round, json_t *nodes, json_t *cluster);
