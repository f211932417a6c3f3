/* This module finds which jobs have had the node's GPUs since the last sample. It is private to
 * this folder.
 *
 * The hook lists a job's whole or shared GPUs in a file of STATE_GPU_JOBS, and moves that to
 * STATE_ENDED_GPU_JOBS when the job ends. The file belongs to the job's owner, was written at its
 * start and has last changed at its end. Slurm tells the hook nothing of slices, so for those the
 * controller is asked. */
#pragma once

#include "feature/history/round.h"

/* Adds "jobs". The paths that may be deleted once the sample is safe are added to ENDED. */
void gpu_jobs_add(const Round *round, GPtrArray *ended);
