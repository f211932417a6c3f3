/* This module finds in the history the GPUs that are hot, are throttled or gather memory errors.
 * Each condition clears at a lower figure than it is raised at, so that it does not come and go. */
#pragma once

#include "feature/alerts/conditions.h"

/* Raises and clears the conditions by the history up to NOW. It changes none that the history says
 * nothing of. */
void gpu_conditions_judge(const Instance *instance, json_t *conditions, gint64 now);
