/* The state of an array, or of a heterogeneous job, as a whole. Private to this folder. */
#pragma once

#include "why/story.h"

/* How many of its tasks are in each state, by the state. */
json_t *array_count_states(const Case *known);
