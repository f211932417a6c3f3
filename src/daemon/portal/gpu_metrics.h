/* This module writes the figures of single GPUs and of their jobs in Prometheus's text format.
 * Those that dcgm-exporter has too have its names, units and labels. */
#pragma once

#include "lib/base/json_objects.h"

/* GPUS is the array of that name from gpu_view_make(), and LATEST is from history_latest(). Either
 * may be NULL. No job or person is named unless WITH_JOBS is set. */
void gpu_metrics_add(GString *text, const json_t *gpus, const json_t *latest, gboolean with_jobs);
