/* This module sums up how long jobs have waited. A list of waits is a GArray of seconds. */
#pragma once

#include "lib/base/json_objects.h"

GArray *waits_new(void);
void waits_add(GArray *waits, gint64 seconds);

/* Sets "wait_median_seconds" and "wait_p90_seconds" in FIGURES, to the shortest wait that half, or
 * nine in ten, of WAITS do not exceed. Both are null if there are none. */
void waits_describe(const GArray *waits, json_t *figures);

/* Returns {from_seconds, until_seconds, jobs} for each class of length. The last has no end. */
json_t *waits_classify(const GArray *waits);
