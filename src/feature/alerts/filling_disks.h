/* This module finds in the history the disks and storage areas that will be full within a week. */
#pragma once

#include "feature/alerts/conditions.h"

/* Raises and clears the conditions by the history up to NOW. It changes none that the history says
 * too little of. */
void filling_disks_judge(const Instance *instance, json_t *conditions, gint64 now);
