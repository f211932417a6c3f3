/* This module joins the overview of the GPUs with their latest samples, and leaves out what one
 * caller may not see. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns {at, gpus, waiting, machines, private}. Each of OVERVIEW's GPUs gets its "sample" from
 * LATEST, if its node's is a recent one. "machines" names all that have sent samples. LATEST may be
 * NULL. Unless NODE is empty, "gpus" has only that node's. Unless ONLY_USER is NULL, the result
 * names no other person, and no job of theirs. */
json_t *gpu_view_make(const json_t *overview, const json_t *latest, const char *node,
                      const char *only_user);
