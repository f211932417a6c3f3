/* Changes to the site file that could not take effect, which `tarn apply` therefore refuses. Only
 * settings that change are looked at, so that a site in force never blocks another change. */
#pragma once

#include "render/target.h"

/* Adds a sentence to OBSTACLES for each, on the head that TARGET describes. */
void ineffective_find(const Target *target, const Site *before, const Site *after,
                      GPtrArray *obstacles);
