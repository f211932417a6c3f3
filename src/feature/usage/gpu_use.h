/* This module reaches, from any machine, the record of how jobs used their GPUs. The record is
 * accountd's, or a personal cluster's own. See lib/store/gpu_runs.h for the fields. Each function
 * returns NULL if the record cannot be reached. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

json_t *gpu_use_report(const Instance *instance, json_t *run);
json_t *gpu_use_of(const Instance *instance, json_t *jobs);
