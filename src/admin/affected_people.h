/* Whom a new site file affects, and how. Pure. */
#pragma once

#include "people/census.h"

/* An array of {effect, users}. Each site comes with the census that it gives. */
json_t *affected_people(const Site *before, const json_t *old_census, const Site *after,
                        const json_t *census);
