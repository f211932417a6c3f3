/* What the hook hands over about a job's directory; see storage/jobdir.h. */
#pragma once

#include "cluster/instance.h"

/* Caps the directory of JOB, if that asked for --tmp. */
gboolean leavings_cap(const Instance *instance, const char *job, GError **error);

/* Clears all that have ended. Results are rescued unless their job completed. */
void leavings_clear(const Instance *instance, GPtrArray *notes);

/* Runs the Epilog of ended jobs that still have a directory. Slurm skips it if slurmd is stopped
 * while a job completes. */
void leavings_make_up(const Instance *instance, GPtrArray *notes);

/* Starts leavings_clear again, now and then, while any is left. */
void leavings_retry(const Instance *instance);
