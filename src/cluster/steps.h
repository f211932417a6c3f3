/* Which steps of a job have a process on this node. Each listens on a socket in slurmd's spool. */
#pragma once

#include "render/target.h"

#define STEPS_ANY ""
#define STEPS_BATCH "4294967291"
/* It runs nothing, and holds the job's place on each of its nodes. */
#define STEPS_EXTERN "4294967292"

gboolean steps_is_alive(const Target *target, const char *job, const char *step);

/* Removes the PMIx files of steps that were killed. A requeued job numbers its steps anew, and srun
 * would fail on those. */
void steps_clear_dead(const Target *target);
