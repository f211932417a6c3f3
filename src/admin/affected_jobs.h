/* Which jobs a new site file affects, and how. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* An array of {id, user, running, lost, effect}. PREVIEW is from population_preview(). Adds to
 * OBSTACLES if a job would be lost. */
json_t *affected_jobs(const Instance *instance, const Site *before, const Site *after,
                      const json_t *preview, GPtrArray *obstacles, GError **error);
