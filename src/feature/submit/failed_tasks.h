/* This module narrows the resubmission of an array to the tasks that failed. */
#pragma once

#include "feature/submit/resubmit.h"

/* A task has failed if its last attempt ended in any way but by completing or being cancelled.
 * Fails if RESUBMISSION is not of an array, or if none of its tasks has failed. */
gboolean failed_tasks_choose(const Instance *instance, Resubmission *resubmission, GError **error);
