/* This module finds which GPUs each running job has. Slurm says that only in squeue's JSON, which
 * takes several times as long as a plain listing. Most jobs need no such question: the node's last
 * sample names them, or no other GPU in use on their nodes is left. BY_NODE comes from
 * gpu_rows_make(). */
#pragma once

#include "feature/overview/gpu_facts.h"

/* Adds the jobs whose GPUs follow from FACTS to those GPUs. Returns an array of the other jobs that
 * have GPUs, shares or slices. */
json_t *gpu_holders_deduce(const GpuFacts *facts, json_t *by_node);

/* Adds JOBS to their GPUs, by the UNITS that gpu_queue_ask_units() has returned for them. */
void gpu_holders_assign(const GpuFacts *facts, json_t *by_node, const json_t *jobs,
                        const json_t *units);
