/* This module plots a job's use of its GPUs, cores and memory over time, in a terminal. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/base/terminal.h"
#include "lib/state/instance.h"

/* Returns {job, state, from, until, lines} for JOB, which is the caller's own unless that is root.
 * Each line is {node, gpu, figure, most, values}. The figure is "busy" in percent, "gpu_memory" or
 * "memory" in bytes, or "cores". "most" is what the job has of it, or 0 if that is not known. The
 * values divide the job's time evenly, and are null where nothing was measured. There are as many
 * as TERMINAL can show. */
json_t *job_plot_gather(const Instance *instance, const char *job, const Terminal *terminal,
                        GError **error);

/* Returns PLOT, from job_plot_gather(), as text. */
char *job_plot_write(const Terminal *terminal, const json_t *plot);
