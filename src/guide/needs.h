/* Whether an example can be run here. */
#pragma once

#include "cluster/instance.h"
#include "guide/examples.h"

/* Why FENCE cannot; NULL if it can. */
char *needs_find_lack(const Fence *fence, const Site *site, const Target *target);

/* The first of FENCE's needs that means nothing; NULL if there is none. */
const char *needs_find_unknown(const Fence *fence);
